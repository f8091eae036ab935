//! Reads strict JSON.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use super::tree::{Builder, Kind, Node};
use crate::document::ParseError;
use crate::document::expr::Str;
use crate::document::text::offset;

const STRICT: ScannerOptions = ScannerOptions {
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn read(builder: &mut Builder<'_>) -> Result<Node, ParseError> {
    let mut reader = Reader { scanner: Scanner::new(&builder.text.content, &STRICT), builder };
    let first = reader.next()?;
    let root = reader.value(first)?;
    match reader.next()? {
        None => Ok(root),
        found => Err(reader.expected("the end of the text", found)),
    }
}

struct Reader<'a, 'b> {
    scanner: Scanner<'a>,
    builder: &'b mut Builder<'a>,
}

impl<'a> Reader<'a, '_> {
    fn next(&mut self) -> Result<Option<Token<'a>>, ParseError> {
        self.scanner
            .scan()
            .map_err(|error| self.builder.syntax(error.range().start, format!("is not JSON: {}", error.kind())))
    }

    fn expected(&self, what: &str, found: Option<Token<'_>>) -> ParseError {
        let instead = if found.is_none() { ", but the text ends" } else { "" };
        self.builder.syntax(self.scanner.token_start(), format!("is not JSON: expected {what}{instead}"))
    }

    fn value(&mut self, first: Option<Token<'a>>) -> Result<Node, ParseError> {
        let at = self.scanner.token_start();
        let kind = match first {
            Some(Token::Null) => Kind::Null,
            Some(Token::Boolean(flag)) => Kind::Bare(if flag { "true" } else { "false" }.into()),
            Some(Token::Number(number)) => Kind::Bare(number.into()),
            Some(Token::String(text)) => Kind::Text(text.as_ref().into()),
            Some(Token::OpenBracket) => {
                let mut items = Vec::new();
                self.sequence(Token::CloseBracket, |reader, first| {
                    reader.builder.enter_item(items.len());
                    reader.value(first).map(|item| items.push(item))
                })?;
                Kind::List(items.into())
            }
            Some(Token::OpenBrace) => {
                let mut members = Vec::new();
                self.sequence(Token::CloseBrace, |reader, first| reader.member(first).map(|own| members.push(own)))?;
                return Ok(self.builder.map(at, members, Vec::new()));
            }
            found => return Err(self.expected("a value", found)),
        };
        Ok(Node { at: offset(at), kind })
    }

    /// Reads up to `close`. `entry` enters a step of the builder's trail, which is left here.
    fn sequence(
        &mut self,
        close: Token<'_>,
        mut entry: impl FnMut(&mut Self, Option<Token<'a>>) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        self.builder.check_depth(self.scanner.token_start(), 1)?;
        let mut token = self.next()?;
        if token.as_ref() == Some(&close) {
            return Ok(());
        }
        loop {
            entry(self, token)?;
            self.builder.leave();
            match self.next()? {
                Some(Token::Comma) => token = self.next()?,
                Some(found) if found == close => return Ok(()),
                found => return Err(self.expected(&format!("`,` or `{}`", close.as_str()), found)),
            }
        }
    }

    fn member(&mut self, first: Option<Token<'a>>) -> Result<(Str, Node), ParseError> {
        let at = self.scanner.token_start();
        let Some(Token::String(key)) = first else { return Err(self.expected("a key in double quotes", first)) };
        let key = Str::from(key.as_ref());
        self.builder.enter_member(at, &key)?;
        match self.next()? {
            Some(Token::Colon) => {}
            found => return Err(self.expected("`:`", found)),
        }
        let first = self.next()?;
        Ok((key, Node { at: offset(at), ..self.value(first)? }))
    }
}
