//! Checks allocation, moves and rollouts across subsets: exhaustively for small inputs.

#![cfg(test)]

mod allocation;
mod moves;
mod rollouts;
mod table;

use std::{collections::HashSet, hash::Hash};

/// Every list of `length` of these `choices`.
fn lists<T: Clone>(choices: &[T], length: usize) -> Vec<Vec<T>> {
    (0..length).fold(vec![Vec::new()], |lists, _| {
        let longer = |list: &Vec<T>| {
            Vec::from_iter(choices.iter().map(|last| [list, &[last.clone()][..]].concat()))
        };
        lists.iter().flat_map(longer).collect()
    })
}

/// Visits every state that `next` leads to from `starts`, and returns how many there are.
fn explore<S: Clone + Eq + Hash>(starts: Vec<S>, next: impl Fn(&S) -> Vec<S>) -> usize {
    let mut seen = HashSet::<S>::from_iter(starts.clone());
    let mut open = starts;
    while let Some(state) = open.pop() {
        open.extend(next(&state).into_iter().filter(|state| seen.insert(state.clone())));
    }
    seen.len()
}
