//! The client and the driver against scripted servers on loopback, and the declarations by themselves.

mod declarations;
mod listing;
mod mock;
mod protocol;
mod sign_in;
