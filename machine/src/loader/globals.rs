//! Finds the module's globals in the compiler's sections.
//!
//! Each global must end up at the interpreter's address. A section that holds one global and
//! nothing else is simply loaded there. A section that holds more is loaded elsewhere, its globals
//! are copied out, and references into it are redirected by the global that they seem to mean. That
//! is a guess, since code may reach one global from another's address or from outside its bounds.

use std::ops::Range;

use phidiff_ir::{GlobalId, Linkage, SecondaryMap, Symbol};
use phidiff_oracle::{GLOBALS_BASE, Reference};

use super::link::Names;
use crate::{Code, Place, Section, SectionKind};

/// A global that the code defines.
#[derive(Clone, Debug)]
pub struct DefinedGlobal {
    pub global: GlobalId,
    pub section: usize,
    /// Its bytes in the section.
    pub offsets: Range<u64>,
    pub address: u64,
}

pub struct GlobalPlaces {
    /// For each section that is one global, that global's address.
    section_addresses: Vec<Option<u64>>,
    /// The globals that share a section, in the order of their places.
    pub packed: Vec<DefinedGlobal>,
    /// An internal global that the code may hold somewhere without naming it.
    pub lost: Option<GlobalId>,
    /// The internal globals that the code has no symbol for.
    pub nameless: Vec<GlobalId>,
    places: SecondaryMap<GlobalId, Option<Place>>,
}

impl GlobalPlaces {
    pub fn find(reference: &Reference, code: &Code, names: &Names) -> Self {
        let mut places = SecondaryMap::<GlobalId, Option<Place>>::new();
        let mut is_named = SecondaryMap::<GlobalId, bool>::new();
        let symbols = code.symbols.iter().map(|symbol| (&*symbol.name, symbol.place));
        for (name, place) in symbols.chain(private_sections(code)) {
            if let Some(Symbol::Global(global)) = names.get(name) {
                is_named[global] = true;
                places[global] = place.or(places[global]);
            }
        }
        let mut defined = Vec::new();
        let mut nameless = Vec::new();
        for (global, definition) in &reference.case.module.globals {
            if let Some(place) = places[global] {
                defined.push(defined_global(reference, code, global, place));
            } else if definition.linkage == Linkage::Internal && !is_named[global] {
                nameless.push(global);
            }
        }
        let section_addresses = vec![None; code.sections.len()];
        let mut globals = Self {
            section_addresses,
            packed: Vec::new(),
            lost: None,
            nameless: Vec::new(),
            places,
        };
        globals.assign_sections(code, defined);
        let mut sought = nameless.clone();
        if let Some(movable) = &reference.movable_globals {
            sought.retain(|global| !movable.contains(global));
            // An optimiser may have merged it with another global.
            globals.lost = sought.first().copied();
        }
        globals.find_in_pools(reference, code, &sought);
        Self { nameless, ..globals }
    }

    /// Whether the code gives the global its initial contents.
    pub fn is_defined(&self, global: GlobalId) -> bool {
        self.places[global].is_some()
    }

    /// The alignment that a linker must give a global that the code defines at its full size.
    pub fn alignment(&self, reference: &Reference, code: &Code, global: GlobalId) -> Option<u64> {
        let place = self.places[global]?;
        let Range { start, end } = reference.map.range(global);
        let section = &code.sections[place.section];
        let is_whole = place.offset + (end - start) <= section.bytes.len() as u64;
        is_whole.then(|| 1 << (section.align.max(1) | place.offset).trailing_zeros())
    }

    pub fn fixed_address(&self, section: usize) -> Option<u64> {
        self.section_addresses[section]
    }

    /// The global that holds this byte of a shared section.
    pub fn packed_at(&self, section: usize, offset: u64) -> Option<&DefinedGlobal> {
        let after = self
            .packed
            .partition_point(|packed| (packed.section, packed.offsets.start) <= (section, offset));
        let packed = &self.packed[after.checked_sub(1)?];
        (packed.section == section && packed.offsets.contains(&offset)).then_some(packed)
    }

    fn assign_sections(&mut self, code: &Code, mut defined: Vec<DefinedGlobal>) {
        defined
            .sort_by_key(|defined_global| (defined_global.section, defined_global.offsets.start));
        for neighbours in defined.chunk_by(|a, b| a.section == b.section) {
            let section = &code.sections[neighbours[0].section];
            match neighbours {
                [only] if only.offsets == (0..section.bytes.len() as u64) && is_data(section) => {
                    self.section_addresses[only.section] = Some(only.address);
                }
                _ => self.packed.extend_from_slice(neighbours),
            }
        }
    }

    /// Looks among pooled constants and strings for globals that have no symbol. Where a constant
    /// cannot be told from its double, either will do.
    fn find_in_pools(&mut self, reference: &Reference, code: &Code, nameless: &[GlobalId]) {
        let is_loose = |index: &usize| {
            let section = &code.sections[*index];
            self.section_addresses[*index].is_none()
                && is_data(section)
                && !section.bytes.is_empty()
        };
        let loose: Vec<_> = (0..code.sections.len()).filter(is_loose).collect();
        if loose.is_empty() || nameless.is_empty() {
            return;
        }
        self.lost = nameless.first().copied();
        let memory = reference.initial_memory.to_bytes();
        let globals = &reference.case.module.globals;
        for &global in nameless.iter().filter(|global| globals[**global].read_only).take(MAX_SOUGHT)
        {
            let range = reference.map.range(global);
            let contents =
                &memory[(range.start - GLOBALS_BASE) as usize..(range.end - GLOBALS_BASE) as usize];
            let place = loose.iter().find_map(|&section| {
                let mut windows = code.sections[section].bytes.windows(contents.len().max(1));
                Some(Place { section, offset: windows.position(|bytes| bytes == contents)? as u64 })
            });
            self.packed.extend(place.map(|place| defined_global(reference, code, global, place)));
        }
        self.packed.sort_by_key(|packed| (packed.section, packed.offsets.start));
    }
}

/// Each search reads all the pooled constants, so their number is bounded.
const MAX_SOUGHT: usize = 64;

fn is_data(section: &Section) -> bool {
    section.kind != SectionKind::Text
}

/// A private global has no symbol, but a section of its own is named after it: `.data..Lname`.
fn private_sections(code: &Code) -> impl Iterator<Item = (&str, Option<Place>)> {
    code.sections.iter().enumerate().filter_map(|(section, Section { name, .. })| {
        Some((name.split_once("..L")?.1, Some(Place { section, offset: 0 })))
    })
}

fn defined_global(
    reference: &Reference,
    code: &Code,
    global: GlobalId,
    place: Place,
) -> DefinedGlobal {
    let Range { start: address, end } = reference.map.range(global);
    let section_size = code.sections[place.section].bytes.len() as u64;
    let offsets = place.offset..(place.offset + (end - address)).min(section_size);
    DefinedGlobal { global, section: place.section, offsets, address }
}
