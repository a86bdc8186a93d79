//! What a review needs, as the reports show it.
