//! Wake-ups between servers.
