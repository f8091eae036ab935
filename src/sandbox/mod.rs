//! A simulation of the three clouds, written from their specifications.
