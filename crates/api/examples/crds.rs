//! Writes the chart's CRD templates into the folder that it is given.

#[path = "../tests/chart/mod.rs"]
mod chart;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).ok_or("usage: crds FOLDER")?);
    std::fs::create_dir_all(&folder)?;
    for (file, text) in chart::templates()? {
        std::fs::write(folder.join(file), text)?;
    }
    Ok(())
}
