//! What is said, and in which voice.
