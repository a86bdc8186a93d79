//! What `init`, `fix` and `rollout` must leave alone.
