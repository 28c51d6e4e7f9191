mod go;
mod javascript;
mod project;
mod python;
mod rust;
