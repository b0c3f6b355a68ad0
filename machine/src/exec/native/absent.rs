//! Stands in for native execution on hosts that cannot do it.

use super::script::Step;
use super::session::Session;
use super::{Engine, ExecError, Grace, Played};
use crate::Verdict;
use crate::loader::Image;
use crate::targets::Isa;

pub enum Native {}

impl Native {
    pub fn new(_: &'static Isa) -> Result<Self, ExecError> {
        Err(ExecError::NotNative)
    }
}

impl Engine for Native {
    fn load(&mut self, _: &Image, _: Grace) -> Result<(), ExecError> {
        match *self {}
    }

    fn check(&mut self, _: &mut Session, _: &Image) -> Result<Verdict, ExecError> {
        match *self {}
    }

    fn play(&mut self, _: &Image, _: &[Step], _: usize) -> Result<Played<'_>, ExecError> {
        match *self {}
    }
}
