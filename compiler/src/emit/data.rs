//! The initial contents of globals.

use cranelift_entity::EntityRef;
use phidiff_ir::{Aggregate, Constant, DataLayout, Global, Initializer, Lane, Target, Type};

use crate::symbols::Symbols;
use crate::{Relocation, Section, SectionKind};

const LAYOUT: DataLayout = Target::X86_32.layout(None);
const MAX_GLOBAL_BYTES: u64 = 1 << 30;

/// Fails with the construct that is not supported.
pub fn global_section(
    global: &Global,
    initializer: &Initializer,
    symbols: &Symbols,
) -> Result<Section, String> {
    let size = LAYOUT.size(global.ty);
    if size > MAX_GLOBAL_BYTES {
        return Err("a global of more than 1 GiB".into());
    }
    let kind = if global.read_only { SectionKind::ReadOnly } else { SectionKind::Writable };
    let mut section = Section::new(kind, global.align.unwrap_or(LAYOUT.align(global.ty) as u32));
    section.bytes = vec![0; size as usize];
    write(&mut section, 0, global.ty, initializer, symbols);
    Ok(section)
}

fn write(section: &mut Section, offset: u64, ty: Type, contents: &Initializer, symbols: &Symbols) {
    match (contents, ty.aggregate()) {
        (Initializer::Value(constant), _) => write_constant(section, offset, constant, symbols),
        (Initializer::Bytes(bytes), _) => {
            section.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        (Initializer::Aggregate(items), Some(&Aggregate::Array(element, _))) => {
            let stride = LAYOUT.size(element);
            for (index, item) in (0..).zip(items) {
                write(section, offset + index * stride, element, item, symbols);
            }
        }
        (Initializer::Aggregate(items), Some(Aggregate::Struct { fields, packed })) => {
            for ((range, field), item) in
                LAYOUT.field_ranges(fields, *packed).zip(fields).zip(items)
            {
                write(section, offset + range.start, *field, item, symbols);
            }
        }
        _ => {}
    }
}

/// Lanes are packed bit by bit.
fn write_constant(section: &mut Section, offset: u64, constant: &Constant, symbols: &Symbols) {
    let width = LAYOUT.target.scalar_bits(constant.ty.element()) as usize;
    for (index, lane) in constant.lanes.iter().enumerate() {
        let first_bit = 8 * offset as usize + index * width;
        match *lane {
            Lane::Bits(bits) if width.is_multiple_of(8) => {
                let bytes = &bits.to_le_bytes()[..width / 8];
                section.bytes[first_bit / 8..][..width / 8].copy_from_slice(bytes);
            }
            Lane::Bits(bits) => {
                for (bit, at) in (0..width).zip(first_bit..) {
                    section.bytes[at / 8] |= ((bits >> bit) as u8 & 1) << (at % 8);
                }
            }
            Lane::Address { symbol, offset } => section.relocations.push(Relocation {
                offset: (first_bit / 8) as u32,
                symbol: symbols.id(symbol).index(),
                addend: offset as i32,
                relative: false,
            }),
            Lane::Undef | Lane::Poison => {}
        }
    }
}
