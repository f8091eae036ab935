//! The Google, Alibaba and Service Fabric types.
