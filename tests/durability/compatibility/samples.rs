//! Makes a value for every variant of every enum inside a type, from nothing but its `Deserialize`.
//!
//! Every option and list is filled, and no two fields hold the same text or number, so that stored
//! bytes read back differently once fields are reordered or a number is narrowed.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error as _, IntoDeserializer, VariantAccess,
    Visitor,
};

/// Below this, options and lists stay empty, so that a recursive type ends.
const DEPTH: usize = 24;

/// The variant to take at each place, such as `/EffectEnded/outcome`. Elsewhere it is the first.
type Choices = BTreeMap<String, &'static str>;

/// By the path of the variant, such as `session::intent::EffectOutcome::Produced`.
pub(super) fn samples<T: DeserializeOwned>() -> BTreeMap<String, T> {
    let (mut samples, mut waiting) = (BTreeMap::new(), VecDeque::from([Choices::new()]));
    let build = |choices: &Choices| {
        let walk = Walk { choices, met: Default::default(), values: Default::default() };
        let value = T::deserialize(Place { walk: &walk, path: String::new() });
        (value.unwrap_or_else(|error| panic!("no sample for {choices:?}: {error}")), walk.met.take())
    };
    while let Some(choices) = waiting.pop_front() {
        for (place, owner, variant) in build(&choices).1 {
            samples.entry(format!("{}::{variant}", owner.replace("marina_engine::", ""))).or_insert_with(
                || {
                    let mut choices = choices.clone();
                    choices.insert(place, variant);
                    let (sample, _) = build(&choices);
                    waiting.push_back(choices);
                    sample
                },
            );
        }
    }
    samples
}

struct Walk<'a> {
    choices: &'a Choices,
    /// The place, enum and name of each variant that could have been taken.
    met: RefCell<Vec<(String, &'static str, &'static str)>>,
    values: Cell<u8>,
}

struct Place<'a> {
    walk: &'a Walk<'a>,
    path: String,
}

impl Place<'_> {
    fn inner(&self, name: impl Display) -> Self {
        Self { walk: self.walk, path: format!("{}/{name}", self.path) }
    }

    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    fn count(&self) -> u8 {
        self.walk.values.replace((self.walk.values.get() + 1) % 128)
    }

    fn has_room(&self) -> bool {
        self.path.matches('/').count() < DEPTH
    }

    fn list<'de, V: Visitor<'de>>(
        &self,
        names: impl IntoIterator<Item = impl Display>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(names.into_iter().map(|name| self.inner(name))))
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(<$type>::MAX - <$type>::try_from(self.count()).unwrap())
        }
    )*};
}

impl<'de> Deserializer<'de> for Place<'_> {
    type Error = Error;

    integers!(
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64,
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64
    );

    serde::forward_to_deserialize_any!(char bytes byte_buf unit unit_struct identifier ignored_any f32);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom(format!("{} has a shape that events do not use", self.path)))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.count().is_multiple_of(2))
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(f64::from(self.count()) + 0.5)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(format!("s{}", self.count()))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.has_room() { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.list(self.has_room().then_some(0), visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entry = self.has_room().then(|| (self.inner("key"), self.inner("value")));
        visitor.visit_map(MapDeserializer::new(entry.into_iter()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.list(0..length, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.list(0..length, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.list(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let met = variants.iter().map(|&variant| (self.path.clone(), type_name::<V::Value>(), variant));
        self.walk.met.borrow_mut().extend(met);
        visitor.visit_enum(self.inner(self.walk.choices.get(&self.path).unwrap_or(&variants[0])))
    }
}

impl<'de> EnumAccess<'de> for Place<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(self.name().into_deserializer())?, self))
    }
}

impl<'de> VariantAccess<'de> for Place<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.list(0..length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.list(fields, visitor)
    }
}

impl IntoDeserializer<'_> for Place<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[test]
fn a_variant_is_found_however_deep_it_lies() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    enum Outer {
        Plain,
        Holds { name: String, inner: Vec<Option<Result<u8, String>>> },
    }
    let holds = |inner| Outer::Holds { name: "s0".to_owned(), inner: vec![Some(inner)] };
    let found = samples::<Outer>();
    let found: BTreeMap<_, _> =
        found.iter().map(|(key, value)| (key.rsplit(':').next().unwrap(), value)).collect();
    let (ok, err) = (holds(Ok(254)), holds(Err("s1".to_owned())));
    assert_eq!(found, BTreeMap::from([("Plain", &Outer::Plain), ("Holds", &ok), ("Ok", &ok), ("Err", &err)]));
}
