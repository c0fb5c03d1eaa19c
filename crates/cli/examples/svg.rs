//! Draws coloured text from standard input as an SVG, for `hack/picture`.

use std::io::{Result, read_to_string, stdin};

fn main() -> Result<()> {
    print!("{}", anstyle_svg::Term::new().render_svg(&read_to_string(stdin())?));
    Ok(())
}
