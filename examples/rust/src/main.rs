//! Lists the operators of a .pt2 file of torch 2.9 or later, and sums one of its weights.
//!
//!     cargo run -- model.pt2 [WEIGHT]

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::process::ExitCode;

use pt2schema::{loads_skipping_unknown, ExportedProgram, PayloadConfig, ScalarType, SymInt};
use pt2schema::{Argument, Graph, PayloadMeta, TensorMeta};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TOO_OLD: &str = "not an archive of torch 2.9 or later; `pt2kit convert` can make it one";
const WEIGHTS: &str = "data/weights/model_weights_config.json";

/// A .pt2 file: a zip whose members all lie in one folder, of any name.
struct Archive {
    zip: zip::ZipArchive<File>,
    folder: String,
}

impl Archive {
    fn open(path: &str) -> Result<Self> {
        let zip = zip::ZipArchive::new(File::open(path)?)?;
        let mut names = zip.file_names();
        let folder = names.find_map(|name| name.strip_suffix("archive_format"));
        let folder = folder.ok_or(TOO_OLD)?.to_owned();
        drop(names);
        if !zip.file_names().any(|name| name.ends_with(WEIGHTS)) {
            return Err(TOO_OLD.into());
        }
        Ok(Self { zip, folder })
    }

    fn read(&mut self, name: &str) -> Result<Vec<u8>> {
        let member = self.zip.by_name(&format!("{}{name}", self.folder));
        let mut member = member.map_err(|error| format!("{name:?}: {error}"))?;
        let mut data = Vec::new();
        member.read_to_end(&mut data)?;
        Ok(data)
    }
}

/// Includes the subgraphs, such as the branches of `cond`.
fn count_operators<'a>(graph: &'a Graph, counts: &mut BTreeMap<&'a str, usize>) {
    for node in &graph.nodes {
        *counts.entry(&node.target).or_default() += 1;
        for input in &node.inputs {
            if let Argument::AsGraph(subgraph) = &input.arg {
                count_operators(&subgraph.graph, counts);
            }
        }
    }
}

fn fixed(size: &SymInt) -> Result<usize> {
    match size {
        SymInt::AsInt(size) => Ok((*size).try_into()?),
        _ => Err("the weight's size is not fixed".into()),
    }
}

/// A tensor may be any strided view of its storage.
fn sum(meta: &TensorMeta, storage: &[u8]) -> Result<f64> {
    let start = fixed(&meta.storage_offset)?;
    let mut axes = Vec::new();
    let mut count = 1_usize;
    for (size, stride) in meta.sizes.iter().zip(&meta.strides).rev() {
        axes.push((fixed(size)?, fixed(stride)?));
        count = count.saturating_mul(fixed(size)?);
    }
    if count > storage.len() {
        return Err("the weight is larger than its storage".into());
    }
    let mut total = 0.0;
    for mut index in 0..count {
        let mut offset = start;
        for &(size, stride) in &axes {
            offset = offset.saturating_add((index % size).saturating_mul(stride));
            index /= size;
        }
        let value = element(meta.dtype, storage, offset);
        total += f64::from(value.ok_or("the weight lies outside its storage")?);
    }
    Ok(total)
}

/// A bfloat16 is the upper half of a float32.
fn element(dtype: ScalarType, storage: &[u8], offset: usize) -> Option<f32> {
    let width = if dtype == ScalarType::Bfloat16 { 2 } else { 4 };
    let mut bytes = [0; 4];
    bytes[4 - width..].copy_from_slice(storage.chunks_exact(width).nth(offset)?);
    Some(f32::from_le_bytes(bytes))
}

/// The weight's description, if it is stored as plain float32 or bfloat16 values.
fn plain_floats(weight: &PayloadMeta) -> Option<&TensorMeta> {
    let meta = weight.tensor_meta.as_ref()?;
    let is_float = matches!(meta.dtype, ScalarType::Float | ScalarType::Bfloat16);
    (is_float && !weight.use_pickle).then_some(meta)
}

fn inspect(path: &str, wanted: Option<&str>) -> Result<()> {
    let mut archive = Archive::open(path)?;
    let program: ExportedProgram = loads_skipping_unknown(&archive.read("models/model.json")?)?;
    let mut counts = BTreeMap::new();
    count_operators(&program.graph_module.graph, &mut counts);
    for (operator, count) in counts {
        println!("{count} {}", operator.escape_debug());
    }

    let weights: PayloadConfig = loads_skipping_unknown(&archive.read(WEIGHTS)?)?;
    let chosen = weights.config.iter().find_map(|(name, weight)| {
        let meta = plain_floats(weight).filter(|_| wanted.unwrap_or(name) == name)?;
        Some((name, &weight.path_name, meta))
    });
    match (chosen, wanted) {
        (Some((name, file, meta)), _) => {
            let total = sum(meta, &archive.read(&format!("data/weights/{file}"))?)?;
            println!("sum of {}: {total:.6}", name.escape_debug());
        }
        (None, Some(name)) => return Err(format!("no weight {name:?} of floats").into()),
        (None, None) => println!("no weight is float32 or bfloat16"),
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if !(1..=2).contains(&arguments.len()) {
        eprintln!("usage: inspect MODEL.pt2 [WEIGHT]");
        return ExitCode::from(2);
    }
    match inspect(&arguments[0], arguments.get(1).map(String::as_str)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", arguments[0]);
            ExitCode::FAILURE
        }
    }
}
