//! Tests through the command, with the real emulator and the real `llc`.

mod builtin;
mod campaigns;
mod check;
mod conventions;
mod cranelift;
mod executors;
mod files;
mod gate;
mod hangs;
mod hostile;
mod incidents;
mod known_bugs;
mod llvm;
mod merging;
mod optimisers;
mod output;
mod planted;
mod promises;
mod reduction;
mod released;
mod reports;
mod reproducers;
mod resuming;
mod small_commands;
mod stopping;
mod support;
