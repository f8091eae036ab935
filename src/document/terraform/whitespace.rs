//! A template's literal text after `~` marks and `<<-` have taken their white space.
//!
//! Terraform does both line by line, marks first, and looks inside directives. The parser's own removal of indentation
//! does not, which would change start-up scripts.

use hcl_edit::template::{Directive, Element, Strip};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Its line ends are escapes, so it is one line.
    Quoted,
    Lines,
    /// `<<-`: the indentation that its lines share is removed.
    Indented,
}

enum Token<'a> {
    /// A line or part of one, and whether it starts a literal.
    Text(&'a str, bool),
    Tag(Strip),
}

/// The text of each literal, directives' included, in the order of the source.
pub fn literals(elements: &[&Element], layout: Layout) -> Vec<String> {
    let mut tokens = Vec::new();
    elements.iter().for_each(|element| flatten(element, layout, &mut tokens));
    for at in 1..tokens.len() {
        match &mut tokens[at - 1..=at] {
            [Token::Tag(marks), Token::Text(text, _)] if marks.strip_end() => *text = text.trim_start(),
            [Token::Text(text, _), Token::Tag(marks)] if marks.strip_start() => *text = text.trim_end(),
            _ => {}
        }
    }
    if layout == Layout::Indented {
        remove_indentation(&mut tokens);
    }
    tokens.into_iter().fold(Vec::new(), |mut literals: Vec<String>, token| {
        match (token, literals.last_mut()) {
            (Token::Text(text, false), Some(literal)) => literal.push_str(text),
            (Token::Text(text, _), _) => literals.push(text.to_owned()),
            (Token::Tag(_), _) => {}
        }
        literals
    })
}

fn flatten<'a>(element: &'a Element, layout: Layout, tokens: &mut Vec<Token<'a>>) {
    let (sections, end) = match element {
        Element::Literal(text) if layout == Layout::Quoted || text.is_empty() => {
            return tokens.push(Token::Text(text, true));
        }
        Element::Literal(text) => {
            return tokens
                .extend(text.split_inclusive('\n').enumerate().map(|(index, line)| Token::Text(line, index == 0)));
        }
        Element::Interpolation(interpolation) => ([None, None], interpolation.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => {
                let other = choice.else_expr.as_ref().map(|other| (other.strip, &other.template));
                ([Some((choice.if_expr.strip, &choice.if_expr.template)), other], choice.endif_expr.strip)
            }
            Directive::For(each) => {
                ([Some((each.for_expr.strip, &each.for_expr.template)), None], each.endfor_expr.strip)
            }
        },
    };
    for (marks, template) in sections.into_iter().flatten() {
        tokens.push(Token::Tag(marks));
        template.iter().for_each(|element| flatten(element, layout, tokens));
    }
    tokens.push(Token::Tag(end));
}

fn remove_indentation(tokens: &mut [Token<'_>]) {
    let (mut lines, mut starts_line) = (Vec::new(), true);
    for token in tokens {
        match token {
            Token::Tag(_) if starts_line => return,
            Token::Tag(_) => {}
            Token::Text(text, _) => {
                let is_first = std::mem::replace(&mut starts_line, text.ends_with('\n'));
                let is_blank_line = starts_line && text.trim().is_empty();
                lines.extend((is_first && !is_blank_line).then_some(text));
            }
        }
    }
    let indentation = |line: &str| line.chars().take_while(|letter| letter.is_whitespace()).count();
    let shared = lines.iter().map(|line| indentation(line)).min().unwrap_or_default();
    for line in lines {
        *line = &line[line.chars().take(shared).map(char::len_utf8).sum()..];
    }
}
