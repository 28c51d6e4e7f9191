//! The HTTP client and retry rules shared by models and forges.
