//! From text to a tree.
//!
//! Parsing never fails: a broken statement is reported and left out, and the rest of the file
//! still has its tree. The tree is lossless, because it keeps every token, comments and spaces
//! included, and each of its nodes has a span over them.

pub mod ast;
mod expr;
mod items;
mod lexer;
mod literal;
pub mod models;
mod parser;
mod rules;
mod statements;

use ite_core::{Diagnostic, Source};

pub use lexer::{Token, TokenKind, interpolation_end, tokenize};

/// The deepest nesting of brackets, blocks and operators.
pub const MAX_NESTING: u32 = 128;

#[derive(Debug)]
pub struct SyntaxTree<'s> {
    /// They cover the text from end to end.
    pub tokens: Vec<Token>,
    pub items: Vec<ast::Item<'s>>,
    /// Where each item stands.
    pub extents: Vec<ite_core::Span>,
    pub errors: Vec<Diagnostic>,
}

/// Parses the source that has the index `file` in its project.
pub fn parse(source: &Source, file: u32) -> SyntaxTree<'_> {
    let tokens = lexer::tokenize(&source.text, 0..source.text.len());
    let mut parser = parser::Parser::new(source, file, &tokens, 0);
    let (items, extents) = parser.items();
    let errors = parser.errors;
    SyntaxTree { tokens, items, extents, errors }
}
