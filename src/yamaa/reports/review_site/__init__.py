"""The review site: static pages on which a statistician reviews each derivation."""

from yamaa.reports.review_site.site import review

__all__ = ["review"]
