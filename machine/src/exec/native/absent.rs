//! Stands in for native execution on hosts that cannot do it.

use super::comparison::Comparison;
use super::emulator::RivalWrite;
use super::harness::step::HarnessStep;
use super::{Engine, ExecError, Grace, HarnessReport};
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

    fn check(&mut self, _: &mut Comparison, _: &Image, _: Grace) -> Result<Verdict, ExecError> {
        match *self {}
    }

    fn set_rival(&mut self, _: Option<RivalWrite>) {
        match *self {}
    }

    fn rival_moments(&self) -> usize {
        match *self {}
    }

    fn run_harness(
        &mut self,
        _: &Image,
        _: &[HarnessStep],
        _: usize,
    ) -> Result<HarnessReport<'_>, ExecError> {
        match *self {}
    }
}
