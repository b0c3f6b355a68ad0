//! The summaries of the loaded program's blocks.
//!
//! A block is decoded when it first runs, so data among the instructions misleads nothing. Only
//! hooks must be in place earlier, before unicorn translates; a scan of the text finds those.

use std::ops::Range;

use super::{BlockSummary, Corrections};
use crate::address_space::CODE;
use crate::exec::Cause;
use crate::loader::Image;
use crate::targets::{CodeAt, Isa};

pub struct Blocks {
    isa: &'static Isa,
    text: Vec<u8>,
    /// For each byte of the text, one more than the index of the block that starts there, or 0.
    starts: Vec<u32>,
    /// Each with its size.
    blocks: Vec<(u32, BlockSummary)>,
}

impl Blocks {
    pub fn new(isa: &'static Isa) -> Self {
        Self { isa, text: Vec::new(), starts: Vec::new(), blocks: Vec::new() }
    }

    pub fn text(&self) -> Range<u64> {
        CODE.start..CODE.start + self.text.len() as u64
    }

    pub fn load(&mut self, image: &Image) {
        image.instructions_at(CODE.start).clone_into(&mut self.text);
        self.starts.clear();
        self.starts.resize(self.text.len(), 0);
        self.blocks.clear();
    }

    pub fn code_at(&self, address: u64) -> CodeAt<'_> {
        let bytes = self.text.get(address.wrapping_sub(CODE.start) as usize..).unwrap_or_default();
        self.isa.code_at(bytes, address)
    }

    /// The block's summary and its code.
    pub fn at(
        &mut self,
        address: u64,
        size: u32,
        corrections: &mut dyn Corrections,
    ) -> (&BlockSummary, CodeAt<'_>) {
        let offset = address.wrapping_sub(CODE.start) as usize;
        let known = self.starts.get(offset).and_then(|start| (*start as usize).checked_sub(1));
        let known = known.filter(|index| self.blocks[*index].0 == size);
        let index = known.unwrap_or_else(|| self.add(address, size, corrections));
        (&self.blocks[index].1, self.code_at(address))
    }

    #[cold]
    fn add(&mut self, address: u64, size: u32, corrections: &mut dyn Corrections) -> usize {
        let code = self.code_at(address);
        let block = match code.bytes {
            [] => BlockSummary { stop: Some((Cause::Fetch, address)), ..BlockSummary::default() },
            _ => corrections.summarize(code, size),
        };
        self.blocks.push((size, block));
        if let Some(start) = self.starts.get_mut(address.wrapping_sub(CODE.start) as usize) {
            *start = self.blocks.len() as u32;
        }
        self.blocks.len() - 1
    }
}
