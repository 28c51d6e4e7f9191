mod project;
mod python;
