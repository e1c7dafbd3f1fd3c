//! The types of expressions, and which of them may stand for which.

use std::rc::Rc;

use ite_core::Interface;
use ite_core::expr::{CellSort, Conversion, JsonSort};
use ite_core::interface::{
    BlockId, EnumId, Field, Kind, MessageId, ProtocolId, Scalar, Shape, WellKnown,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Fits anywhere: the elements of `[]`, or something whose error has been reported.
    Unknown,
    Bool,
    Int,
    Float,
    /// The type of a `float` field.
    Single,
    String,
    Bytes,
    Duration,
    Timestamp,
    /// Anything that a `Struct` can hold.
    Json,
    Enum(EnumId),
    Message(MessageId),
    /// A reference to an object: its message, and its interface if that is known.
    Object(MessageId, Option<ProtocolId>),
    List(Rc<Type>),
    Map(Rc<Type>, Rc<Type>),
    /// `{ name: value }` where no message is expected. Sorted by name.
    Record(Rc<[(String, Type)]>),
    /// The text of a table's cell, which takes the type that is expected of it.
    Cell,
    /// The cells of a table's row, by these names.
    Row(Rc<[String]>),
    Stream(BlockId),
    /// A tool that speaks these protocols.
    Tool(Rc<[ProtocolId]>),
    Error,
    /// A reply of this type, or an error.
    Outcome(Rc<Type>),
}

/// The two types do not go together.
pub struct Misfit;

/// What it takes to pass one type off as another: a conversion, or nothing.
pub type Fit = Result<Option<Conversion>, Misfit>;

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Rc::new(element))
    }

    pub fn map(key: Type, value: Type) -> Type {
        Type::Map(Rc::new(key), Rc::new(value))
    }

    /// A detail of an error.
    pub fn detail() -> Type {
        Type::Record(
            [("type_url".to_owned(), Type::String), ("value".to_owned(), Type::Bytes)].into(),
        )
    }

    pub fn of_scalar(scalar: Scalar) -> Type {
        match scalar {
            Scalar::Double => Type::Float,
            Scalar::Float => Type::Single,
            Scalar::Bool => Type::Bool,
            Scalar::String => Type::String,
            Scalar::Bytes => Type::Bytes,
            _ => Type::Int,
        }
    }

    pub fn of_message(interface: &Interface, id: MessageId) -> Type {
        match interface[id].well_known {
            Some(WellKnown::Wrapper(scalar)) => Type::of_scalar(scalar),
            Some(WellKnown::Duration) => Type::Duration,
            Some(WellKnown::Timestamp) => Type::Timestamp,
            Some(WellKnown::Struct) => Type::map(Type::String, Type::Json),
            Some(WellKnown::ListValue) => Type::list(Type::Json),
            Some(WellKnown::Value) => Type::Json,
            Some(WellKnown::Boxed) => Type::of_field(interface, &interface[id].fields[0]),
            None if interface[id].name == ite_core::interface::packing::REFERENCE => {
                Type::Object(id, None)
            }
            Some(WellKnown::Empty | WellKnown::Any) | None => Type::Message(id),
        }
    }

    pub fn of_kind(interface: &Interface, kind: Kind) -> Type {
        match kind {
            Kind::Scalar(scalar) => Type::of_scalar(scalar),
            Kind::Enum(id) => Type::Enum(id),
            Kind::Message(id) => Type::of_message(interface, id),
        }
    }

    pub fn of_field(interface: &Interface, field: &Field) -> Type {
        let element = match (Type::of_kind(interface, field.kind), &field.limits().interface) {
            (Type::Object(id, _), Some(name)) => Type::Object(id, interface.protocol_named(name)),
            (element, _) => element,
        };
        match field.shape {
            Shape::List { .. } => Type::list(element),
            Shape::Map(key) => Type::map(Type::of_scalar(key), element),
            _ => element,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Type::Int | Type::Float | Type::Single)
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Type::String | Type::Bytes | Type::Cell)
    }

    pub fn is_ordered(&self) -> bool {
        self.is_number()
            || self.is_text()
            || matches!(
                self,
                Type::Duration | Type::Timestamp | Type::Enum(_) | Type::Json | Type::Unknown
            )
    }

    /// Whether it can be written into a string.
    pub fn is_printable(&self) -> bool {
        self.is_ordered() || *self == Type::Bool
    }

    /// The type with an article, for a message.
    pub fn describe(&self, interface: &Interface) -> String {
        let text = match self {
            Type::Unknown => "a value",
            Type::Bool => "a boolean",
            Type::Int => "an integer",
            Type::Float | Type::Single => "a float",
            Type::String => "a string",
            Type::Bytes => "bytes",
            Type::Duration => "a duration",
            Type::Timestamp => "a timestamp",
            Type::Json => "a Struct value",
            Type::Cell => "a table's cell",
            Type::Row(_) => "a table's row",
            Type::Error => "an error",
            Type::Stream(_) => "a stream",
            Type::Tool(_) => "a tool",
            Type::Outcome(_) => "a reply or an error",
            _ => return format!("a `{}`", self.spell(interface)),
        };
        text.to_owned()
    }

    pub fn spell(&self, interface: &Interface) -> String {
        match self {
            Type::Unknown => "_".to_owned(),
            Type::Single => "float".to_owned(),
            Type::Enum(id) => interface[*id].name.clone(),
            Type::Message(id) => interface[*id].name.clone(),
            Type::Object(_, protocol) => {
                protocol.map_or("Object".to_owned(), |id| interface[id].name.clone())
            }
            Type::List(element) => format!("list<{}>", element.spell(interface)),
            Type::Map(key, value) => {
                format!("map<{}, {}>", key.spell(interface), value.spell(interface))
            }
            Type::Record(entries) => {
                let entries =
                    entries.iter().map(|(name, ty)| format!("{name}: {}", ty.spell(interface)));
                format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
            }
            Type::Row(_) => "row".to_owned(),
            Type::Stream(_) => "stream".to_owned(),
            Type::Tool(_) => "tool".to_owned(),
            Type::Outcome(reply) => format!("{} | error", reply.spell(interface)),
            simple => format!("{simple:?}").to_lowercase(),
        }
    }

    /// How a value of this type becomes one of type `to`.
    pub fn fit(&self, to: &Type, interface: &Interface) -> Fit {
        let each = |from: &Type, to: &Type| {
            Ok(from.fit(to, interface)?.map(|each| Conversion::Each(Box::new(each))))
        };
        let conversion = match (self, to) {
            (Type::Unknown, _) | (_, Type::Unknown) => return Ok(None),
            (from, to) if from == to => return Ok(None),
            (Type::Int | Type::Single, Type::Float | Type::Json) => Conversion::Float,
            (Type::Int | Type::Float, Type::Single) => Conversion::Single,
            (Type::String | Type::Cell, Type::Bytes) => Conversion::Bytes,
            (Type::String | Type::Cell, Type::Timestamp) => Conversion::Timestamp,
            (Type::Cell, Type::String | Type::Json) => return Ok(None),
            (Type::Cell, Type::Bool) => Conversion::Cell(CellSort::Bool),
            (Type::Cell, Type::Int) => Conversion::Cell(CellSort::Int),
            (Type::Cell, Type::Float) => Conversion::Cell(CellSort::Float),
            (Type::Cell, Type::Single) => {
                Conversion::Both(Box::new([Conversion::Cell(CellSort::Float), Conversion::Single]))
            }
            (Type::Cell, Type::Duration) => Conversion::Cell(CellSort::Duration),
            (Type::Cell, Type::Enum(id)) => Conversion::Cell(CellSort::Enum(*id)),
            (Type::Int, Type::Enum(id)) => Conversion::Enum(*id),
            (Type::Bool | Type::Float | Type::String, Type::Json) => return Ok(None),
            (Type::List(from), Type::Json) => return each(from, to),
            (Type::Map(..) | Type::Record(_), Type::Json) => {
                return self.fit(&Type::map(Type::String, Type::Json), interface);
            }
            (Type::Json, _) => Conversion::Json(json_sort(to).ok_or(Misfit)?),
            (Type::List(from), Type::List(to)) => return each(from, to),
            (Type::Map(keys, from), Type::Map(other, to)) if keys == other => {
                return each(from, to);
            }
            (Type::Record(entries), Type::Map(keys, to))
                if **keys == Type::String || entries.is_empty() =>
            {
                return fit_entries(entries, std::iter::repeat(&**to), interface);
            }
            (Type::Record(entries), Type::Record(others)) if same_names(entries, others) => {
                return fit_entries(entries, others.iter().map(|(_, ty)| ty), interface);
            }
            // Only the object itself knows all its interfaces, so only two that are unrelated do not fit.
            (Type::Object(_, from), Type::Object(_, to))
                if from.zip(*to).is_none_or(|(from, to)| derives(interface, from, to)) =>
            {
                return Ok(None);
            }
            (Type::Object(_, Some(from)), Type::Tool(needs))
                if needs.iter().all(|to| derives(interface, *from, *to)) =>
            {
                return Ok(None);
            }
            (Type::Message(from), Type::Object(to, _))
            | (Type::Object(from, _), Type::Message(to))
                if from == to =>
            {
                return Ok(None);
            }
            (Type::Record(entries), Type::Message(id) | Type::Object(id, _)) => {
                return fit_message(entries, *id, interface);
            }
            (Type::Tool(has), Type::Tool(needs)) if needs.iter().all(|p| has.contains(p)) => {
                return Ok(None);
            }
            (Type::Outcome(reply), to) if **reply == *to => Conversion::Reply,
            (from, Type::Outcome(reply)) if *from == Type::Error || *from == **reply => {
                return Ok(None);
            }
            _ => return Err(Misfit),
        };
        Ok(Some(conversion))
    }

    /// A type that both fit.
    pub fn join(&self, other: &Type, interface: &Interface) -> Option<Type> {
        Some(match (self, other) {
            (Type::Unknown, known) | (known, Type::Unknown) => known.clone(),
            (a, b) if a == b => a.clone(),
            (Type::List(a), Type::List(b)) => Type::list(a.join(b, interface)?),
            (Type::Object(id, _), Type::Object(..))
                if self.fit(other, interface).is_err() && other.fit(self, interface).is_err() =>
            {
                Type::Object(*id, None)
            }
            (Type::Tool(a), Type::Tool(b)) => {
                Type::Tool(a.iter().filter(|p| b.contains(p)).copied().collect())
            }
            (Type::Record(a), Type::Record(b)) if same_names(a, b) => {
                let entries = a.iter().zip(b.iter());
                let entries =
                    entries.map(|((name, a), (_, b))| Some((name.clone(), a.join(b, interface)?)));
                Type::Record(entries.collect::<Option<_>>()?)
            }
            (a, b) if b.fit(a, interface).is_ok() => a.clone(),
            (a, b) if a.fit(b, interface).is_ok() => b.clone(),
            _ => return None,
        })
    }
}

fn derives(interface: &Interface, from: ProtocolId, base: ProtocolId) -> bool {
    let body = interface.omg.get(&interface[from].name).map(|own| &own.body);
    from == base
        || matches!(body, Some(ite_core::interface::omg::Body::Interface(all)) if all.contains(&interface[base].name))
}

fn json_sort(ty: &Type) -> Option<JsonSort> {
    Some(match ty {
        Type::Bool => JsonSort::Bool,
        Type::Int => JsonSort::Whole,
        Type::Float | Type::Single => JsonSort::Number,
        Type::String | Type::Bytes => JsonSort::String,
        Type::List(element) if **element == Type::Json => JsonSort::List,
        Type::Map(key, value) if **key == Type::String && **value == Type::Json => JsonSort::Map,
        _ => return None,
    })
}

fn same_names(a: &[(String, Type)], b: &[(String, Type)]) -> bool {
    a.iter().map(|(name, _)| name).eq(b.iter().map(|(name, _)| name))
}

fn fit_entries<'t>(
    entries: &[(String, Type)],
    targets: impl Iterator<Item = &'t Type>,
    interface: &Interface,
) -> Fit {
    let mut conversions = Vec::new();
    for ((name, from), to) in entries.iter().zip(targets) {
        conversions.extend(from.fit(to, interface)?.map(|conversion| (name.clone(), conversion)));
    }
    Ok((!conversions.is_empty()).then_some(Conversion::Entries(conversions)))
}

fn fit_message(entries: &[(String, Type)], id: MessageId, interface: &Interface) -> Fit {
    let message = &interface[id];
    let (mut fields, mut oneofs) = (Vec::new(), Vec::new());
    for (name, ty) in entries {
        let (index, field) = message.field_named(name).ok_or(Misfit)?;
        if field.limits().hidden || field.oneof.is_some_and(|oneof| oneofs.contains(&oneof)) {
            return Err(Misfit);
        }
        oneofs.extend(field.oneof);
        fields.push((index, ty.fit(&Type::of_field(interface, field), interface)?));
    }
    let given = |field: &Field| entries.iter().any(|(name, _)| *name == field.name);
    match message.fields.iter().all(|field| !field.is_required() || given(field)) {
        true => Ok(Some(Conversion::Message(id, fields))),
        false => Err(Misfit),
    }
}
