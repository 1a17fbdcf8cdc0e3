"""The conditions that `allow` can name. Each stops a run whose literal result is almost surely unintended."""

from typing import Literal

AllowedName = Literal[
    "all",
    "float_noise",
    "float_noise_in_text",
    "handler_names_variable",
    "missing_count",
    "number_for_text",
    "padded_number",
    "sas_date_as_number",
    "shadowed_key",
]
