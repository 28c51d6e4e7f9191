mod go;
mod javascript;
mod project;
mod python;
mod records;
mod rust;
