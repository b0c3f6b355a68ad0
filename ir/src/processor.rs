//! The attributes that choose a function's processor. They are among its hints.

use crate::{Function, Module};

/// The attributes that decide which registers a function has, and so how it passes values.
pub(crate) const PROCESSOR_KEYS: [&str; 5] =
    ["target-cpu", "target-features", "tune-cpu", "min-legal-vector-width", "prefer-vector-width"];

/// The key and value of a hint of the form `"key"="value"`.
fn split(hint: &str) -> Option<(&str, &str)> {
    hint.strip_prefix('"')?.strip_suffix('"')?.split_once("\"=\"")
}

fn is_about_processor(hint: &str) -> bool {
    split(hint).is_some_and(|(key, _)| PROCESSOR_KEYS.contains(&key))
}

impl Function {
    /// The value of an attribute such as `"target-cpu"`.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.hints.iter().filter_map(|hint| split(hint)).rfind(|it| it.0 == key).map(|it| it.1)
    }

    /// Two functions with the same of these have the same calling convention.
    pub fn processor_hints(&self) -> impl Iterator<Item = &String> {
        self.hints.iter().filter(|hint| is_about_processor(hint))
    }
}

impl Module {
    /// For compiling a program for another target than it was written for.
    pub fn forget_processors(&mut self) {
        for function in self.functions.values_mut() {
            function.hints.retain(|hint| !is_about_processor(hint));
        }
    }
}
