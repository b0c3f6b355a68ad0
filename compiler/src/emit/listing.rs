//! An object as readable assembly, made by decoding it, so that it shows what really runs.

use std::collections::BTreeMap;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions, OpKind,
    SymbolResolver, SymbolResult,
};

use crate::{Object, ObjectSymbol, Relocation, Section, SectionKind};

/// The name of the block at an offset in the text section.
pub struct Caption {
    pub offset: u32,
    pub name: String,
}

/// Names by the instruction's offset, and by whether the operand is memory.
struct Names(BTreeMap<(u64, bool), String>);

impl SymbolResolver for Names {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_memory = instruction.op_kind(operand?) == OpKind::Memory;
        Some(SymbolResult::with_str(address, self.0.get(&(instruction.ip(), is_memory))?))
    }
}

pub fn listing(object: &Object, captions: Vec<Caption>) -> String {
    let mut labels = BTreeMap::<u64, Vec<String>>::new();
    for caption in captions {
        labels.entry(caption.offset.into()).or_default().push(caption.name);
    }
    let mut text = String::new();
    for symbol in &object.symbols {
        let Some(definition) = symbol.definition else { continue };
        let section = &object.sections[definition.section];
        let range = definition.offset..definition.offset + definition.size;
        if section.kind == SectionKind::Text {
            text += &function(object, symbol, section, range, &mut labels);
        }
    }
    for symbol in &object.symbols {
        let section = symbol.definition.map(|definition| &object.sections[definition.section]);
        if let Some(section) =
            section.filter(|s| s.kind != SectionKind::Text && !s.bytes.is_empty())
        {
            text += &format!("{}:\n{}\n", symbol.name, data(object, section));
        }
    }
    text
}

fn target_name(object: &Object, relocation: &Relocation) -> String {
    let name = &object.symbols[relocation.symbol].name;
    match relocation.addend.wrapping_add(if relocation.relative { 4 } else { 0 }) {
        0 => name.clone(),
        addend => format!("{name}{addend:+}"),
    }
}

fn function(
    object: &Object,
    symbol: &ObjectSymbol,
    section: &Section,
    range: std::ops::Range<u32>,
    labels: &mut BTreeMap<u64, Vec<String>>,
) -> String {
    let bytes = &section.bytes[range.start as usize..range.end as usize];
    let mut decoder = Decoder::with_ip(32, bytes, range.start.into(), DecoderOptions::NONE);
    let first = section.relocations.partition_point(|relocation| relocation.offset < range.start);
    let mut relocations = section.relocations[first..].iter().peekable();
    let (mut instructions, mut names) = (Vec::new(), BTreeMap::new());
    while decoder.can_decode() {
        let instruction = decoder.decode();
        let fields = decoder.get_constant_offsets(&instruction);
        while let Some(relocation) = relocations.next_if(|r| r.offset < instruction.next_ip32()) {
            let field = (relocation.offset - instruction.ip32()) as usize;
            let is_memory = fields.has_displacement() && field == fields.displacement_offset();
            names.insert((instruction.ip(), is_memory), target_name(object, relocation));
        }
        if instruction.op0_kind() == OpKind::NearBranch32 && !instruction.is_call_near() {
            let target = instruction.near_branch_target();
            let known = labels.entry(target).or_insert_with(|| vec![format!(".L{target:x}")]);
            names.insert((instruction.ip(), false), known[known.len() - 1].clone());
        }
        instructions.push(instruction);
    }

    let mut formatter = IntelFormatter::with_options(Some(Box::new(Names(names))), None);
    let style = formatter.options_mut();
    style.set_space_after_operand_separator(true);
    style.set_show_branch_size(false);
    style.set_memory_size_options(MemorySizeOptions::Always);
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_uppercase_hex(false);
    let mut text = format!("{}:\n", symbol.name);
    for instruction in &instructions {
        labels
            .get(&instruction.ip())
            .into_iter()
            .flatten()
            .for_each(|name| text += &format!("{name}:\n"));
        text += "    ";
        formatter.format(instruction, &mut text);
        text += "\n";
    }
    text + "\n"
}

fn data(object: &Object, section: &Section) -> String {
    let mut text = String::new();
    let mut shown = 0;
    for relocation in &section.relocations {
        text += &plain_bytes(&section.bytes[shown..relocation.offset as usize]);
        text += &format!("    .long {}\n", target_name(object, relocation));
        shown = relocation.offset as usize + 4;
    }
    text + &plain_bytes(&section.bytes[shown..])
}

fn plain_bytes(bytes: &[u8]) -> String {
    if bytes.len() > 16 && bytes.iter().all(|byte| *byte == 0) {
        return format!("    .zero {}\n", bytes.len());
    }
    let line = |chunk: &[u8]| {
        let numbers: Vec<_> = chunk.iter().map(|byte| format!("{byte:#04x}")).collect();
        format!("    .byte {}\n", numbers.join(", "))
    };
    bytes.chunks(16).map(line).collect()
}
