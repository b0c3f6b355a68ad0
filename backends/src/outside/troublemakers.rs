//! The programs that have just broken a batch on this thread.
//!
//! What breaks one configuration often breaks the next, and finding it there again can cost three
//! times the batch. This is only a hint: a program that is mistaken for one is compiled alone.

use std::cell::RefCell;
use std::collections::VecDeque;

use phidiff_ir::Module;

const REMEMBERED: usize = 16;

thread_local! {
    static RECENT: RefCell<VecDeque<(usize, usize)>> = RefCell::default();
}

/// A batch stays in place from one configuration to the next.
fn key(module: &Module) -> (usize, usize) {
    (std::ptr::from_ref(module).addr(), module.instruction_count())
}

pub fn remember(module: &Module) {
    RECENT.with_borrow_mut(|recent| {
        recent.push_front(key(module));
        recent.truncate(REMEMBERED);
    });
}

pub fn includes(module: &Module) -> bool {
    RECENT.with_borrow(|recent| recent.contains(&key(module)))
}
