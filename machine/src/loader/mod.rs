//! Lays relocatable code out in the guest's address space and links it.
//!
//! Text and constants go to [`CODE`], and each global to the address that the interpreter gave it,
//! so that pointers and memory can be compared bit for bit. A function that the code does not define
//! gets an exit, at which the harness takes over. Relocations are the target's own business.

mod globals;
mod link;

use std::ops::Range;

use phidiff_ir::{FuncId, GlobalId, SecondaryMap, Target};
use phidiff_oracle::Reference;

pub(crate) use self::link::is_supplied;
use crate::address_space::{self, CODE, DATA, PAGE};
use crate::targets::{FixupError, Isa};
use crate::{Code, SectionKind};

/// Why compiled code cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(
        "the compiled code refers to `{0}`, which the case does not declare \
         and phidiff's run-time library lacks"
    )]
    UnknownSymbol(String),
    #[error("the {target} relocation of type {kind} against `{symbol}` at {place} {problem}")]
    Relocation { target: Target, kind: u32, symbol: String, place: String, problem: FixupError },
    #[error("the compiled code does not define @{0}")]
    MissingFunction(String),
    #[error("the compiled code has more than {} MiB of {what}", limit >> 20)]
    TooLarge { what: &'static str, limit: usize },
    #[error("the case has more than {} functions", address_space::MAX_FUNCTIONS)]
    TooManyFunctions,
    #[error("the compiled code names a section, symbol or offset that it does not have")]
    Dangling,
}

/// Linked code, ready to be copied into a guest.
#[derive(Debug, Default)]
pub(crate) struct Image {
    /// The bytes from the start of [`CODE`]: instructions, then constants on pages of their own.
    pub code: Vec<u8>,
    /// How many of those are instructions.
    pub text_size: usize,
    /// The bytes from the start of [`DATA`].
    pub data: Vec<u8>,
    /// The address of each function, unless the compiler dropped it.
    pub functions: SecondaryMap<FuncId, Option<u64>>,
    /// The addresses of all symbols in the text. A function ends at the next, if not before.
    pub text_symbols: Vec<u64>,
    /// An internal global that the code may address otherwise than the interpreter does. If there
    /// is one, agreement still counts but a difference does not.
    pub ambiguous_global: Option<String>,
    /// Internal globals that the code does not name. An optimiser may delete one that is never read.
    pub deleted_globals: Vec<GlobalId>,
}

impl Image {
    pub fn load(isa: &Isa, reference: &Reference, code: &Code) -> Result<Self, LoadError> {
        check_indices(code)?;
        let names = link::names(&reference.case.module);
        let globals = globals::GlobalPlaces::find(reference, code, &names);
        // Only linking tells how much room the veneers need, and hardly any code needs them.
        let mut veneer_room = 0;
        loop {
            let mut image = Self { data: reference.initial_memory.to_bytes(), ..Self::default() };
            let addresses = image.lay_out(code, &globals, veneer_room)?;
            let start = image.text().end - veneer_room as u64;
            let linker = link::Linker::new(isa, reference, code, &globals, &addresses);
            let veneers = linker.link(&names, &mut image, start)?;
            if veneers.len() <= veneer_room {
                image.bytes_mut(start, veneers.len()).copy_from_slice(&veneers);
                return Ok(Self { deleted_globals: globals.nameless, ..image });
            }
            veneer_room = veneers.len();
        }
    }

    pub fn text(&self) -> Range<u64> {
        CODE.start..CODE.start + self.text_size as u64
    }

    /// The code from `address` on, if that is in the text.
    pub fn instructions_at(&self, address: u64) -> &[u8] {
        let offset = address.wrapping_sub(CODE.start) as usize;
        self.code[..self.text_size].get(offset..).unwrap_or_default()
    }

    /// Copies the sections into place, and returns their addresses.
    fn lay_out(
        &mut self,
        code: &Code,
        globals: &globals::GlobalPlaces,
        veneer_room: usize,
    ) -> Result<Vec<u64>, LoadError> {
        let globals_size = self.data.len();
        let mut addresses = vec![0; code.sections.len()];
        // unicorn looks at the byte before an illegal riscv instruction, so there must be one.
        self.reserve_code(1, 16)?;
        for kind in [SectionKind::Text, SectionKind::ReadOnly, SectionKind::Writable] {
            let sections = code.sections.iter().enumerate();
            for (index, section) in sections.filter(|(_, section)| section.kind == kind) {
                let (align, size) = (section.align.max(1), section.bytes.len());
                addresses[index] = match (globals.fixed_address(index), kind) {
                    (Some(address), _) => address,
                    (None, SectionKind::Text) => self.reserve_code(align.max(16), size)?,
                    (None, SectionKind::ReadOnly) => {
                        barely_aligned(align, size, |align, size| self.reserve_code(align, size))?
                    }
                    (None, SectionKind::Writable) => barely_aligned(align, size, |align, size| {
                        reserve(&mut self.data, &DATA, "data", align, size)
                    })?,
                };
                self.bytes_mut(addresses[index], section.bytes.len())
                    .copy_from_slice(&section.bytes);
            }
            if kind == SectionKind::Text {
                self.reserve_code(if veneer_room == 0 { 1 } else { 16 }, veneer_room)?;
                self.text_size = self.code.len();
                self.reserve_code(PAGE, 0)?;
            }
        }
        // A load that the compiler has widened may reach past the last of the data.
        if self.data.len() > globals_size {
            reserve(&mut self.data, &DATA, "data", 64, 64)?;
        }
        self.reserve_code(8, 0)?;
        Ok(addresses)
    }

    fn reserve_code(&mut self, align: u64, size: usize) -> Result<u64, LoadError> {
        reserve(&mut self.code, &CODE, "instructions and constants", align, size)
    }

    fn bytes_mut(&mut self, address: u64, size: usize) -> &mut [u8] {
        let (bytes, start) = if address < CODE.start {
            (&mut self.data, DATA.start)
        } else {
            (&mut self.code, CODE.start)
        };
        &mut bytes[(address - start) as usize..][..size]
    }
}

/// For each global, the alignment that the code's object asks for, if it defines the global.
pub(crate) fn alignments(
    reference: &Reference,
    code: &Code,
) -> SecondaryMap<GlobalId, Option<u64>> {
    let module = &reference.case.module;
    let globals = globals::GlobalPlaces::find(reference, code, &link::names(module));
    module.globals.keys().map(|id| (id, globals.alignment(reference, code, id))).collect()
}

/// Appends `size` aligned bytes to the contents of `region`, and returns their address.
fn reserve(
    contents: &mut Vec<u8>,
    region: &Range<u64>,
    what: &'static str,
    align: u64,
    size: usize,
) -> Result<u64, LoadError> {
    let start = (region.start + contents.len() as u64).checked_next_multiple_of(align);
    let start = start
        .filter(|start| start.saturating_add(size as u64) <= region.end)
        .ok_or(LoadError::TooLarge { what, limit: address_space::size(region) })?;
    contents.resize((start - region.start) as usize + size, 0);
    Ok(start)
}

/// Reserves `size` bytes at an odd multiple of `align`, so that code cannot count on more.
fn barely_aligned(
    align: u64,
    size: usize,
    reserve: impl FnOnce(u64, usize) -> Result<u64, LoadError>,
) -> Result<u64, LoadError> {
    Ok(reserve(align.saturating_mul(2), size.saturating_add(align as usize))? + align)
}

/// `Code` is plain data from any back end, so nothing in it is taken on trust.
fn check_indices(code: &Code) -> Result<(), LoadError> {
    let mut places = code.symbols.iter().filter_map(|symbol| symbol.place);
    let mut relocations = code.sections.iter().flat_map(|section| &section.relocations);
    let is_sound = places.all(|place| {
        let section = code.sections.get(place.section);
        section.is_some_and(|section| place.offset <= section.bytes.len() as u64)
    }) && relocations.all(|relocation| relocation.symbol < code.symbols.len());
    if is_sound { Ok(()) } else { Err(LoadError::Dangling) }
}
