//! Stands in for native execution on hosts that cannot do it.

use super::script::Step;
use super::{Engine, ExecError, Played};
use crate::loader::Image;
use crate::targets::Isa;

pub enum Native {}

impl Native {
    pub fn new(_: &'static Isa) -> Result<Self, ExecError> {
        Err(ExecError::NotNative)
    }

    pub fn expect_runaway(&mut self, _: bool) {
        match *self {}
    }
}

impl Engine for Native {
    fn load(&mut self, _: &Image) -> Result<(), ExecError> {
        match *self {}
    }

    fn play(&mut self, _: &Image, _: &[Step], _: usize) -> Result<Played<'_>, ExecError> {
        match *self {}
    }
}
