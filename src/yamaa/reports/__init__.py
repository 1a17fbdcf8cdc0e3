"""Documents for reviewers: the mapping specification and the review site."""
