//! Orders declarations by what they need, without recursion: a chain may be as long as the document.

use itertools::Itertools;

use super::report::quoted;

/// A cycle is reported by this many of its members.
const MOST_NAMED: usize = 8;

pub struct Order {
    /// Each node after those it needs, but for one edge of each cycle.
    pub sequence: Vec<usize>,
    /// In each, a node needs the next and the last needs the first.
    pub cycles: Vec<Vec<usize>>,
}

pub fn order(needs: &[Vec<usize>]) -> Order {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        /// At this depth of the stack.
        Open(usize),
        Done,
    }
    let mut order = Order { sequence: Vec::with_capacity(needs.len()), cycles: Vec::new() };
    let mut states = vec![State::New; needs.len()];
    let mut stack = Vec::new();
    for root in 0..needs.len() {
        if states[root] == State::New {
            states[root] = State::Open(0);
            stack.push((root, needs[root].iter()));
        }
        while let Some((node, edges)) = stack.last_mut() {
            match edges.next().map(|next| (*next, states[*next])) {
                Some((next, State::New)) => {
                    states[next] = State::Open(stack.len());
                    stack.push((next, needs[next].iter()));
                }
                Some((_, State::Open(depth))) => {
                    let cycle = stack[depth..].iter().map(|(node, _)| *node).take(MOST_NAMED + 1).collect();
                    if order.cycles.last() != Some(&cycle) {
                        order.cycles.push(cycle);
                    }
                }
                Some((_, State::Done)) => {}
                None => {
                    states[*node] = State::Done;
                    order.sequence.push(*node);
                    stack.pop();
                }
            }
        }
    }
    order
}

pub fn describe_cycle<'a>(cycle: &[usize], name: impl Fn(usize) -> &'a str) -> String {
    let named = cycle.iter().take(MOST_NAMED).map(|node| quoted(name(*node)));
    let more = (cycle.len() > MOST_NAMED).then(|| "…".to_owned());
    let first = cycle.first().map(|node| quoted(name(*node)));
    format!("is part of a cycle: {}", named.chain(more).chain(first).join(" → "))
}
