//! What happened in a project.
