//! The globals of a case, each made when it is first needed.
//!
//! Each object holds one kind of contents, and only values of that kind are stored in it. So a
//! load is always known, although floating results and observed values may not be.

use phidiff_ir::{
    Constant, Feature, Global, GlobalId, Initializer, Lane, Linkage, Rival, Scalar, Symbol, Type,
    Value,
};

use crate::builder::Builder;
use crate::odds::ODDS;

/// The alignment of every object, which is that of the longest vector.
const OBJECT_ALIGN: u32 = 64;
/// What an address that is loaded from memory is good for.
pub const POINTEE: Place = Place::new(Contents::Integers, 16, 8);
/// Entries in a table of addresses, and nodes in a list.
const LINKS: u32 = 4;
const NODE_BYTES: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// Known bytes, which may be read as any type.
    Integers,
    /// The same, in a global that is never written.
    Constants,
    /// Numbers of one floating type, aligned to their size. The bits of a NaN may be arbitrary.
    Floats(Scalar),
    /// Addresses of a [`POINTEE`] in a global.
    Addresses,
}

/// What an address points at, or what an access needs of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub contents: Contents,
    /// Bytes from the address on.
    pub room: u32,
    pub align: u32,
    /// It may be on the stack, and so must not outlive the function.
    pub may_be_local: bool,
}

impl Place {
    /// An address that no access may use as it is.
    pub const NOWHERE: Self = Self::new(Contents::Integers, 0, 1);

    pub const fn new(contents: Contents, room: u32, align: u32) -> Self {
        Self { contents, room, align, may_be_local: true }
    }

    pub const fn global(self) -> Self {
        Self { may_be_local: false, ..self }
    }

    pub fn meets(self, need: Self) -> bool {
        self.contents == need.contents
            && self.room >= need.room
            && self.align >= need.align
            && (need.may_be_local || !self.may_be_local)
    }

    /// The place after a step of at most `distance` bytes that is a multiple of `stride`.
    pub fn after(self, distance: u32, stride: u32) -> Self {
        let align = 1 << (self.align | stride).trailing_zeros();
        Self { room: self.room - distance, align, ..self }
    }
}

/// A list of nodes that ends in null. Each node holds a link and a [`POINTEE`].
#[derive(Clone, Copy)]
pub struct List {
    pub global: GlobalId,
    /// The type of a link: a pointer, or an integer as wide.
    pub link: Type,
    pub link_offset: u32,
    pub data_offset: u32,
    /// The offsets of the first two nodes.
    pub heads: [u32; 2],
}

impl List {
    pub const LENGTH: usize = LINKS as usize;
}

#[derive(Default)]
pub struct Objects {
    data: Vec<(GlobalId, Place)>,
    /// The global that results are written to and never read from, and its size so far.
    results: Option<(GlobalId, u32)>,
    list: Option<List>,
    pub rival: Option<Rival>,
}

impl Builder<'_> {
    pub fn add_global(&mut self, stem: &str, ty: Type, initializer: Initializer) -> GlobalId {
        let globals = &mut self.program.module.globals;
        globals.push(Global {
            name: format!("{stem}{}", globals.len()),
            linkage: Linkage::External,
            ty,
            initializer: Some(initializer),
            read_only: false,
            align: Some(OBJECT_ALIGN),
            address_space: self.theme.is_kernel().into(),
        })
    }

    pub fn add_array(&mut self, stem: &str, element: Type, items: Vec<Constant>) -> GlobalId {
        let ty = Type::array(element, items.len() as u64);
        let items = items.into_iter().map(Initializer::Value).collect();
        self.add_global(stem, ty, Initializer::Aggregate(items))
    }

    pub fn add_bytes(&mut self, stem: &str, bytes: Vec<u8>) -> GlobalId {
        let ty = Type::array(Type::I8, bytes.len() as u64);
        self.add_global(stem, ty, Initializer::Bytes(bytes))
    }

    /// The global with these contents.
    pub fn object(&mut self, contents: Contents) -> (GlobalId, Place) {
        let known = &self.program.objects.data;
        if let Some(object) = known.iter().find(|(_, place)| place.contents == contents) {
            return *object;
        }
        let (global, room) = match contents {
            Contents::Addresses => self.address_table(),
            Contents::Integers => self.number_table("data", None),
            Contents::Constants => self.number_table("table", None),
            Contents::Floats(element) => self.number_table("reals", Some(element)),
        };
        self.program.module.globals[global].read_only = contents == Contents::Constants;
        let object = (global, Place::new(contents, room, OBJECT_ALIGN).global());
        self.program.objects.data.push(object);
        object
    }

    fn number_table(&mut self, stem: &str, element: Option<Scalar>) -> (GlobalId, u32) {
        let mut bytes = Vec::with_capacity(ODDS.object_bytes as usize);
        while bytes.len() < ODDS.object_bytes as usize {
            // Edge values must line up with the loads that read them.
            let element = element.unwrap_or_else(|| self.machine_int().element());
            let size = self.theme.target.store_size(element.into()) as usize;
            for _ in 0..16 / size {
                let (number, start) = (self.choices.number(element, ODDS.int_data), bytes.len());
                bytes.resize(start + size, 0);
                self.theme.target.byte_order().write(number, &mut bytes[start..]);
            }
        }
        (self.add_bytes(stem, bytes), ODDS.object_bytes)
    }

    fn address_table(&mut self) -> (GlobalId, u32) {
        let ty = self.address_type();
        let items = (0..LINKS).map(|_| self.choose_address(ty, POINTEE).0).collect();
        (self.add_array("addresses", ty, items), LINKS * self.pointer_bytes())
    }

    pub fn pointer_bytes(&self) -> u32 {
        self.theme.target.pointer_bits() / 8
    }

    /// A type to hold addresses in: a pointer, or an integer as PNaCl has it.
    pub fn address_type(&mut self) -> Type {
        let int = self.theme.target.pointer_int();
        let has_casts = self.theme.has(int.features() | Feature::PointerCasts);
        if has_casts && self.choices.flip() { int } else { self.theme.pointer() }
    }

    fn choose_address(&mut self, ty: Type, need: Place) -> (Constant, Place) {
        let (global, whole) = self.object(need.contents);
        let offset = need.align * self.choices.up_to((whole.room - need.room) / need.align);
        (Constant::address(ty, Symbol::Global(global), offset.into()), whole.after(offset, offset))
    }

    /// A constant address in a global that meets `need`.
    pub fn constant_address(&mut self, ty: Type, need: Place) -> Value {
        let (constant, place) = self.choose_address(ty, need);
        let address = self.intern(constant);
        self.facts_mut(address).place = Some(place);
        address
    }

    pub fn address_in(&mut self, global: GlobalId, offset: u32) -> Value {
        self.intern(Constant::address(self.theme.pointer(), Symbol::Global(global), offset.into()))
    }

    /// The address of `size` bytes that nothing else uses, and their alignment.
    pub fn result_slot(&mut self, size: u32) -> (Value, u32) {
        let (global, used) = self
            .program
            .objects
            .results
            .unwrap_or_else(|| (self.add_global("results", Type::I8, Initializer::Zero), 0));
        let align = size.next_power_of_two().min(OBJECT_ALIGN);
        let offset = used.next_multiple_of(align);
        self.program.objects.results = Some((global, offset + size));
        (self.address_in(global, offset), align)
    }

    /// Gives the results' global its final size.
    pub fn close_objects(&mut self) {
        if let Some((global, size)) = self.program.objects.results {
            self.program.module.globals[global].ty = Type::array(Type::I8, size.into());
        }
    }

    pub fn list(&mut self) -> List {
        let list = self.program.objects.list.unwrap_or_else(|| self.add_list());
        *self.program.objects.list.insert(list)
    }

    fn add_list(&mut self) -> List {
        let (link, word) = (self.address_type(), self.pointer_bytes());
        let (link_offset, data_offset) = self.choices.pick(&[(0, 8), (8, 16), (16, 0), (24, 8)]);
        let mut nodes: Vec<u32> = (0..LINKS).map(|node| node * NODE_BYTES).collect();
        self.choices.shuffle(&mut nodes);
        let global = self.program.module.globals.next_key();
        let mut words: Vec<_> = (0..LINKS * NODE_BYTES / word)
            .map(|_| self.choices.datum(self.theme.target.pointer_int()))
            .collect();
        for (index, node) in nodes.iter().enumerate() {
            let next = nodes.get(index + 1).map_or(Lane::Bits(0), |next| Lane::Address {
                symbol: Symbol::Global(global),
                offset: (*next).into(),
            });
            words[((node + link_offset) / word) as usize] = Constant::splat(link, next);
        }
        let ty = Type::structure(words.iter().map(|word| word.ty), false);
        let initializer =
            Initializer::Aggregate(words.into_iter().map(Initializer::Value).collect());
        self.add_global("nodes", ty, initializer);
        List { global, link, link_offset, data_offset, heads: [nodes[0], nodes[1]] }
    }
}
