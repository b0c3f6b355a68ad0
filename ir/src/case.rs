//! A case: a program, the calls to try, and all else that fixes the machine it runs on.

use crate::{Constant, FuncId, GlobalId, Module};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub module: Module,
    /// Each call starts from fresh memory.
    pub calls: Vec<Call>,
    /// Seeds whatever the calling convention leaves open, and the results of calls to declared
    /// functions.
    pub noise: u64,
    pub rival: Option<Rival>,
}

/// One input: a `; call:` line.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub function: FuncId,
    pub args: Vec<Constant>,
    /// The stated result, which the interpreter must agree with.
    pub expected: Option<Constant>,
}

/// One write by another thread, at any moment of a call, to a cell that the program accesses only
/// atomically and only at the width of `value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    pub global: GlobalId,
    pub offset: u64,
    pub value: Constant,
}
