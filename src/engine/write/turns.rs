//! Has this server's writes to one stack take turns, so that they do not undo each other's planning.
//!
//! It only saves work. What keeps writes apart, on any number of servers, is the check of the stack's version.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::RwLock;

type Turn = RwLock<()>;

/// By project and stack.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<(String, String), Weak<Turn>>>);

impl Turns {
    pub fn of(&self, project: &str, stack: &str) -> Arc<Turn> {
        let mut turns = self.0.lock();
        if turns.len() == turns.capacity() {
            turns.retain(|_, turn| turn.strong_count() > 0);
        }
        let slot = turns.entry((project.to_owned(), stack.to_owned())).or_default();
        let turn = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&turn);
        turn
    }
}
