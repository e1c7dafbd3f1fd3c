//! Traits and functions as protocols and methods.

use ite_core::interface::Scalar;
use syn::spanned::Spanned;
use syn::{
    Attribute, FnArg, Ident, ItemFn, ItemTrait, Pat, PatType, ReceiverKind, ReturnType, Signature,
    TraitItem, Type,
};

use super::Reader;
use super::types::inside;
use crate::annotation::Target;
use crate::decl::{Field, Method, Name, Service, Site};

/// What a function's signature means for a call.
pub struct Shape<'a> {
    pub parameters: Vec<&'a PatType>,
    /// The type of its requests, if its one parameter is a stream of them.
    pub requests: Option<&'a Type>,
    /// Without `Result` and `Streaming` around it.
    pub result: Option<&'a Type>,
    pub fallible: bool,
    pub streams: bool,
}

impl<'a> Shape<'a> {
    pub fn of(signature: &'a Signature) -> Self {
        let parameters: Vec<_> = signature
            .inputs
            .iter()
            .filter_map(|input| if let FnArg::Typed(own) = input { Some(own) } else { None })
            .collect();
        let returned =
            if let ReturnType::Type(_, ty) = &signature.output { Some(&**ty) } else { None };
        let success = returned.and_then(|ty| inside(ty, "Result"));
        let each = success.or(returned).and_then(|ty| inside(ty, "Streaming"));
        let requests =
            if let [only] = parameters[..] { inside(&only.ty, "Streaming") } else { None };
        Shape {
            parameters,
            requests,
            result: each.or(success).or(returned),
            fallible: success.is_some(),
            streams: each.is_some(),
        }
    }
}

/// A parameter may borrow what the call owns.
pub fn owned(ty: &Type) -> &Type {
    match ty {
        Type::Reference(borrow) if borrow.mutability.is_none() => &borrow.elem,
        other => other,
    }
}

/// The suffix of the messages that hold one value in their only field.
pub const HOLDER: &str = "_Value";

impl Reader {
    pub(super) fn protocol(&mut self, declared: &ItemTrait) {
        self.refuse_generics(&declared.generics);
        let (site, _) = self.site(&declared.ident, &declared.attrs, Target::Protocol, None);
        let mut methods = Vec::new();
        for item in &declared.items {
            match item {
                TraitItem::Fn(method)
                    if matches!(
                        method.sig.receiver().map(|own| &own.kind),
                        Some(ReceiverKind::Reference(..))
                    ) =>
                {
                    methods.extend(self.method(&site.name.text, &method.attrs, &method.sig));
                }
                TraitItem::Fn(method) => self.error(
                    method.sig.ident.span(),
                    "a protocol's method takes `&self` or `&mut self`",
                ),
                other => self.error(other.span(), "a protocol has only methods"),
            }
        }
        self.file.services.push(Service {
            site,
            methods,
            package: Some(self.package.clone()),
            ..Service::default()
        });
    }

    /// The `#[block]` functions of a file are one protocol.
    pub(super) fn own_blocks(&mut self, name: &str, functions: &[&ItemFn]) {
        let Some(first) = functions.first() else { return };
        let (name, at) = (
            if name.starts_with(char::is_alphabetic) {
                name.to_owned()
            } else {
                format!("_{name}")
            },
            self.range(first.sig.ident.span()),
        );
        let methods = functions
            .iter()
            .filter_map(|function| self.method(&name, &function.attrs, &function.sig))
            .collect();
        let site = Site::new(Name { text: name, at });
        self.file.services.push(Service {
            site,
            methods,
            package: Some(String::new()),
            own: true,
            ..Service::default()
        });
    }

    fn method(
        &mut self,
        protocol: &str,
        attributes: &[Attribute],
        signature: &Signature,
    ) -> Option<Method> {
        self.refuse_generics(&signature.generics);
        let shape = Shape::of(signature);
        let (site, _) = self.site(&signature.ident, attributes, Target::Method, shape.result);
        let made_up =
            |suffix: &str| Self::site_like(format!("{protocol}_{}{suffix}", site.name.text), &site);
        let reply = self.as_message(shape.result, made_up(&format!("_Reply{HOLDER}")), "result");
        let request = match (shape.requests, &shape.parameters[..]) {
            (Some(_), [only]) => {
                let name = self
                    .parameter_name(only)
                    .map_or("value".to_owned(), |ident| self.name(ident).text);
                self.as_message(shape.requests, made_up(&format!("_Request{HOLDER}")), &name)
            }
            (_, []) => self.as_message(None, Site::default(), ""),
            (_, parameters) => {
                let fields = parameters.iter().filter_map(|parameter| {
                    if inside(&parameter.ty, "Streaming").is_some() {
                        self.error(parameter.ty.span(), "a stream has to be the only parameter");
                        return None;
                    }
                    let ident = self.parameter_name(parameter)?;
                    self.field(ident, &parameter.attrs, owned(&parameter.ty))
                });
                let (fields, site) = (fields.collect(), made_up("_Request"));
                self.add_message(site.clone(), fields, Vec::new());
                Some(site.name)
            }
        };
        Some(Method {
            site,
            request: request?,
            reply: reply?,
            client_streams: shape.requests.is_some(),
            server_streams: shape.streams,
            operation: None,
            script: None,
        })
    }

    fn parameter_name<'a>(&mut self, parameter: &'a PatType) -> Option<&'a Ident> {
        let Pat::Ident(own) = &*parameter.pat else {
            self.error(parameter.pat.span(), "a parameter needs a name, which tests call it by");
            return None;
        };
        Some(&own.ident)
    }

    /// The message that is a value of this type, or else a new one that holds it in the field `name`.
    fn as_message(&mut self, ty: Option<&Type>, holder: Site, name: &str) -> Option<Name> {
        let field = self.field_type(ty.unwrap_or(&syn::parse_quote!(())))?;
        let plain = !field.repeated
            && field.map_key.is_none()
            && field.features.presence.is_none()
            && !field.limits.as_ref().is_some_and(|own| own.closed);
        match Scalar::named(&field.ty.text) {
            None if plain => Some(field.ty),
            Some(scalar) if plain && name == "result" => {
                self.import("wrappers");
                Some(Name { text: format!(".{}", scalar.wrapper()), ..field.ty })
            }
            _ => {
                let site = Self::site_like(name.to_owned(), &holder);
                self.add_message(
                    holder.clone(),
                    vec![Field { site, number: 1, ..field }],
                    Vec::new(),
                );
                Some(holder.name)
            }
        }
    }
}
