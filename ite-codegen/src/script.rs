//! The front end for scripts: each is one block, which the comments at its top describe.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ite_core::interface::{FileId, Origin, Script};
use ite_core::{Diagnostic, Diagnostics, Source};

use crate::annotation::{self, Annotation, Meaning};
use crate::decl::{Field, File, Import, Message, Method, Name, Service, Site, Syntax};
use crate::{files, proto};

/// The protocol of a script that names no class.
const DEFAULT_CLASS: &str = "Scripts";
const PARAMETER: &str = "a parameter is `#PAR [OPT] NAME`, then `STR MAXLEN \"DEFAULT\"`, `NUM MIN MAX DEFAULT` or `SEL \"A\" \"B\" END N`, then `SECRET`";

pub fn is_script(path: &Path) -> bool {
    let starts_like_one = || {
        let mut start = [0; 5];
        std::fs::File::open(path)
            .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start))
            .is_ok()
            && (start.starts_with(b"#!") || start == *b"\xef\xbb\xbf#!")
    };
    !["proto", "idl", "pidl", "rs"].iter().any(|own| files::has_extension(path, own))
        && (Script::interpreter_of(path).is_some() || starts_like_one())
}

/// What a script's comments say.
#[derive(Default)]
struct Header {
    name: Option<Name>,
    class: Option<Name>,
    parameters: Vec<Field>,
    branches: Vec<Name>,
    doc: Vec<String>,
}

/// The scripts' declarations, whose indices as units start at `first`. A class is declared with its first script.
pub fn load(
    paths: &[&PathBuf],
    base: &Path,
    first: usize,
) -> Result<Vec<(PathBuf, File)>, Diagnostics> {
    let (mut all, mut errors) = (Vec::<(PathBuf, File)>::new(), Diagnostics::default());
    for &path in paths {
        if all.iter().any(|(known, _)| known == path) {
            continue;
        }
        let source = files::read_source(path)?;
        let Header { name, class, parameters, branches, doc } = header(&source, &mut errors);
        let stem = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = name.unwrap_or(Name::new(if stem.starts_with(|c: char| c.is_ascii_digit()) {
            format!("_{stem}")
        } else {
            stem
        }));
        let class = class.unwrap_or(Name::new(DEFAULT_CLASS));
        let check =
            is_check(&source, &branches).map_err(|error| errors.push(error)).unwrap_or(false);
        let origin =
            Origin { file: FileId::new(first + all.len()), line: source.line(name.at.start) };
        let request =
            Name { text: format!("{}_{}_Request", class.text, name.text), at: name.at.clone() };
        let method = Method {
            site: Site {
                doc: doc.join("\n").trim().to_owned(),
                ..Site::new(Name::new(&name.text))
            },
            request: Name::new(format!(".{}", request.text)),
            reply: Name::new(".ite.v1.ScriptResult"),
            script: Some(Box::new((Script { path: files::relative(path, base)?, check }, origin))),
            ..Method::default()
        };
        let mut methods = all
            .iter()
            .flat_map(|(_, file)| &file.services)
            .filter(|own| own.site.name.text == class.text)
            .flat_map(|own| &own.methods);
        if let Some(other) =
            methods.find(|own| own.site.name.text == name.text).and_then(|own| own.script.as_ref())
        {
            errors.push(
                source
                    .error(
                        name.at.clone(),
                        format!("{} is the block `{}` too", other.0.path.display(), name.text),
                    )
                    .note("name one with `#SIB NAME`"),
            );
        }
        let mut file =
            File { name: files::display(path), source, syntax: Syntax::Script, ..File::default() };
        file.imports.push(Import { path: Name::new(proto::builtin::SCRIPT), public: false });
        file.messages.push(Message {
            site: Site::new(request),
            fields: parameters,
            ..Message::default()
        });
        match all
            .iter_mut()
            .flat_map(|(_, file)| &mut file.services)
            .find(|own| own.site.name.text == class.text)
        {
            Some(service) => service.methods.push(method),
            None => file.services.push(Service {
                site: Site::new(class),
                methods: vec![method],
                ..Service::default()
            }),
        }
        all.push((path.clone(), file));
    }
    errors.or(all)
}

fn is_check(source: &Source, branches: &[Name]) -> Result<bool, Diagnostic> {
    let names: Vec<String> = branches.iter().map(|branch| branch.text.to_lowercase()).collect();
    match &names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["default"] => Ok(false),
        ["true", "false"] | ["false", "true"] => Ok(true),
        [_, _, _, ..] => {
            Err(source.error(branches[2].at.clone(), "a block has at most two branches"))
        }
        _ => Err(source
            .error(branches[0].at.clone(), "the branches are `default`, or `true` and `false`")),
    }
}

/// A comment's text. The `#` of a keyword may stand behind another language's comment mark.
fn comment(line: &str) -> Option<&str> {
    let own =
        ["//", "--", ";"].iter().find_map(|mark| line.trim().strip_prefix(mark)).map(str::trim);
    own.map(|text| text.strip_prefix('#').unwrap_or(text)).or(line.trim().strip_prefix('#'))
}

fn header(source: &Source, errors: &mut Diagnostics) -> Header {
    let (mut header, mut is_top, mut start) = (Header::default(), true, 0);
    for line in source.text.split_inclusive(['\n', '\r']) {
        let at = start..start + line.trim_end().len();
        start += line.len();
        let Some(text) = comment(line) else {
            is_top &= line.trim().is_empty();
            continue;
        };
        let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        // Prose starts with a space, and is not in capitals. Below the top, it may be, but then does not fit.
        let is_tight = line.contains(&format!("#{word}"));
        let may_be_prose = !is_tight && !is_top;
        let keyword = if is_tight && is_top { word.to_uppercase() } else { word.to_owned() };
        let name = || {
            Some(Name { text: rest.trim().to_owned(), at: at.clone() })
                .filter(|name| annotation::is_name(&name.text))
        };
        let result = match keyword.as_str() {
            "SIB" | "CLS" => {
                match (name(), if keyword == "SIB" { &mut header.name } else { &mut header.class })
                {
                    (None, _) => {
                        Err(format!("`#{keyword}` takes one name of letters, digits and `_`"))
                    }
                    (_, Some(_)) => Err(format!("the script has a `#{keyword}` already")),
                    (name, place) => {
                        *place = name;
                        Ok(())
                    }
                }
            }
            "BR" if may_be_prose
                && !["true", "false", "default"].iter().any(|own| rest.trim().starts_with(own)) =>
            {
                Ok(())
            }
            "BR" => {
                let names = rest.split([' ', '\t', ',']).filter(|own| !own.is_empty());
                header
                    .branches
                    .extend(names.map(|own| Name { text: own.to_owned(), at: at.clone() }));
                Ok(())
            }
            "PAR" => parameter(source, rest, &at).map(|field| {
                // The thesis lists these two for every block, and here a step gives them.
                if !matches!(field.site.name.text.as_str(), "toolName" | "commandName") {
                    header
                        .parameters
                        .push(Field { number: header.parameters.len() as i64 + 1, ..field });
                }
            }),
            _ => {
                header
                    .doc
                    .extend((is_top && !text.starts_with('!')).then(|| text.trim().to_owned()));
                Ok(())
            }
        };
        errors.extend(result.err().filter(|_| !may_be_prose).map(|cause| source.error(at, cause)));
    }
    header
}

fn parameter(source: &Source, text: &str, at: &Range<usize>) -> Result<Field, String> {
    let words = annotation::values(text)?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (words, optional) =
        words.strip_prefix(&["OPT"]).map_or((&words[..], false), |rest| (rest, true));
    let (words, secret) = words
        .strip_suffix(&["SECRET"])
        .filter(|rest| !rest.is_empty())
        .map_or((words, false), |rest| (rest, true));
    let (name, domain) =
        words.split_first().filter(|(name, _)| annotation::is_name(name)).ok_or(PARAMETER)?;
    let own = |word: &&str| (*word).to_owned();
    let (ty, limit, default) = match domain {
        [] | ["STR"] => ("string", None, None),
        ["STR", most, default @ ..] if default.len() < 2 => {
            ("string", Some(Meaning::Maxlen(most.parse().map_err(|_| PARAMETER)?)), default.first())
        }
        ["NUM"] => ("int64", None, None),
        ["NUM", min, max, default @ ..] if default.len() < 2 => {
            ("int64", Some(Meaning::Range(own(min), own(max))), default.first())
        }
        ["SEL", cases @ .., "END"] if !cases.is_empty() => {
            ("string", Some(Meaning::Case(cases.iter().map(own).collect())), cases.first())
        }
        ["SEL", cases @ .., "END", index] => {
            let chosen = index
                .parse::<usize>()
                .ok()
                .and_then(|index| cases.get(index.checked_sub(1)?))
                .ok_or("the number after `END` counts the cases from 1")?;
            ("string", Some(Meaning::Case(cases.iter().map(own).collect())), Some(chosen))
        }
        _ => return Err(PARAMETER.to_owned()),
    };
    let preset = default
        .map(|value| Meaning::Default(own(value)))
        .or((!optional).then_some(Meaning::Required));
    let meanings = [limit, preset, secret.then_some(Meaning::Secret)].into_iter().flatten();
    let annotations =
        meanings.map(|meaning| Annotation { meaning, place: source.place(at.clone()) }).collect();
    Ok(Field {
        site: Site { annotations, ..Site::new(Name { text: own(name), at: at.clone() }) },
        ty: Name { text: ty.to_owned(), at: at.clone() },
        ..Field::default()
    })
}
