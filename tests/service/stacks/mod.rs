//! Stacks, resources and operations.
