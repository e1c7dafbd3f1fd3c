//! `#[contract]`

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, LitStr, Pat, Result,
    Token, Type,
};

struct Operation {
    name: Ident,
    variant: Ident,
    system: Type,
    parameters: Vec<(Ident, Type)>,
    requires: Vec<Expr>,
    /// The last may have no condition.
    branches: Vec<(LitStr, Option<Expr>)>,
    ensures: Vec<Expr>,
}

/// Takes the attributes of one name off a function.
fn taken(function: &mut ImplItemFn, name: &str) -> Vec<Attribute> {
    function.attrs.extract_if(.., |attribute| attribute.path().is_ident(name)).collect()
}

fn branch(input: ParseStream) -> Result<(LitStr, Option<Expr>)> {
    Ok((input.parse()?, input.parse::<Option<Token![,]>>()?.map(|_| input.parse()).transpose()?))
}

fn operation(function: &mut ImplItemFn) -> Result<Operation> {
    let [requires, branches, ensures] =
        ["requires", "branch", "ensures"].map(|name| taken(function, name));
    let (signature, conditions) = (&function.sig, |all: &[Attribute]| {
        all.iter().map(Attribute::parse_args).collect::<Result<Vec<Expr>>>()
    });
    let misshapen = |span| {
        Error::new(
            span,
            "an operation is `async fn name(&mut self, system: &System, name: Type, …) -> Result<T, E>`",
        )
    };
    let named = |input: &FnArg| match input {
        FnArg::Typed(typed) if let Pat::Ident(name) = &*typed.pat => {
            Ok((name.ident.clone(), (*typed.ty).clone()))
        }
        _ => Err(misshapen(input.span())),
    };
    let mut parameters =
        signature.inputs.iter().skip(1).map(named).collect::<Result<Vec<_>>>()?.into_iter();
    let (Some(_), Some(_), Some((_, Type::Reference(system)))) =
        (&signature.asyncness, signature.receiver(), parameters.next())
    else {
        return Err(misshapen(signature.ident.span()));
    };
    Ok(Operation {
        name: signature.ident.clone(),
        variant: format_ident!(
            "{}",
            signature.ident.to_string().trim_start_matches("r#").to_upper_camel_case(),
            span = signature.ident.span()
        ),
        system: *system.elem,
        parameters: parameters.collect(),
        requires: conditions(&requires)?,
        branches: branches
            .iter()
            .map(|attribute| attribute.parse_args_with(branch))
            .collect::<Result<_>>()?,
        ensures: conditions(&ensures)?,
    })
}

fn implementation(
    block: &ItemImpl,
    operations: &[Operation],
    invariants: &[Ident],
) -> Result<TokenStream> {
    let (Type::Path(path), Some(Operation { system, .. })) = (&*block.self_ty, operations.first())
    else {
        return Err(Error::new(
            block.self_ty.span(),
            "a contract is for a struct, and has an `#[operation]`",
        ));
    };
    let (model, call) = (
        &block.self_ty,
        format_ident!(
            "{}Call",
            path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
        ),
    );
    let (mut names, mut variants, mut allows, mut branches, mut performs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for Operation { name, variant, parameters, requires, branches: own, ensures, .. } in operations
    {
        let (fields, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
        let (pattern, first) = (quote!(#call::#variant { #(#fields),* }), names.len());
        names.extend(
            own.iter()
                .map(|(branch, _)| format!("{name}: {}", branch.value()))
                .chain(own.is_empty().then(|| name.to_string())),
        );
        let conditions = own
            .iter()
            .map(|(_, condition)| {
                condition.as_ref().map_or(quote!(true), ToTokens::to_token_stream)
            })
            .chain(own.is_empty().then(|| quote!(true)));
        let (indices, texts) = (
            first..names.len(),
            ensures.iter().map(|own| {
                own.span()
                    .source_text()
                    .filter(|text| text.contains(' '))
                    .unwrap_or_else(|| own.to_token_stream().to_string())
            }),
        );
        variants.push(quote!(#variant { #(#fields: #types),* }));
        allows.push(quote!(#pattern => true #(&& { #requires })*));
        branches.push(quote!(#pattern => { #(if #conditions { return ::core::option::Option::Some(#indices); })* ::core::option::Option::None }));
        performs.push(quote!(#pattern => {
            let result = self.#name(__system, #(::core::clone::Clone::clone(&#fields)),*).await;
            let result = result.map_err(|error| ::ite_models::contract::Breach::Error(::std::string::ToString::to_string(&error)))?;
            #(if !{ #ensures } { return ::core::result::Result::Err(::ite_models::contract::Breach::Postcondition(#texts, ::std::format!("{result:?}"))); })*
        }));
    }
    let labels = invariants.iter().map(Ident::to_string);
    Ok(quote! {
        /// An operation of the contract, with its parameters.
        #[derive(Clone, Debug, PartialEq)]
        #[allow(missing_docs)]
        pub enum #call { #(#variants),* }

        #[allow(unused_variables, unreachable_code, clippy::all)]
        impl ::ite_models::contract::Contract for #model {
            type Call = #call;
            type System = #system;
            const BRANCHES: &[&str] = &[#(#names),*];

            fn allows(&self, __call: &#call) -> bool {
                match ::core::clone::Clone::clone(__call) { #(#allows),* }
            }

            fn branch(&self, __call: &#call) -> ::core::option::Option<usize> {
                match ::core::clone::Clone::clone(__call) { #(#branches),* }
            }

            fn broken_invariant(&self) -> ::core::option::Option<&'static str> {
                #(if !self.#invariants() { return ::core::option::Option::Some(#labels); })*
                ::core::option::Option::None
            }

            async fn perform(&mut self, __system: &#system, __call: #call) -> ::core::result::Result<(), ::ite_models::contract::Breach> {
                let old = ::core::clone::Clone::clone(&*self);
                match __call { #(#performs),* }
                ::core::result::Result::Ok(())
            }
        }
    })
}

pub fn contract(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let Some(mut block) =
        syn::parse2::<ItemImpl>(input.clone()).ok().filter(|_| arguments.is_empty())
    else {
        return super::misplaced(
            "`#[contract]` takes no arguments, and goes on an `impl` block",
            &input,
        );
    };
    let (mut operations, mut invariants) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        let ImplItem::Fn(function) = item else { continue };
        invariants.extend(taken(function, "invariant").first().map(|_| function.sig.ident.clone()));
        if !taken(function, "operation").is_empty() {
            operations.push(operation(function));
        }
    }
    let added = operations
        .into_iter()
        .collect::<Result<Vec<_>>>()
        .and_then(|operations| implementation(&block, &operations, &invariants));
    let added = added.unwrap_or_else(Error::into_compile_error);
    quote!(#block #added)
}
