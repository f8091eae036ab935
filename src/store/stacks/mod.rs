//! Stacks, their resources and their operations.
