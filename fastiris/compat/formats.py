"""The template files of each system, as the command line finds and reads them."""

import importlib
import re
from dataclasses import dataclass
from types import ModuleType

from fastiris.codes.template import Template
from fastiris.compat.files import mask_beside
from fastiris.inputs.listing import ListedImage


@dataclass(frozen=True)
class Format:
    """`ending` is what a code file's name has after its id."""

    module_name: str
    ending: str

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"fastiris.compat.{self.module_name}")

    def wanted(self, name: str) -> bool:
        """Whether a file of this name holds a code."""
        return re.search(self.ending + "$", name, re.IGNORECASE) is not None

    def stem(self, name: str) -> str:
        """The id that a file's name gives."""
        return re.sub(rf"({self.ending}|\.\w+)$", "", name, count=1, flags=re.IGNORECASE)

    def read(self, entry: ListedImage) -> Template:
        """The template of a code file, with the mask beside it if there is one."""
        word = getattr(self.module, "MASK_WORD", None)
        mask_path = mask_beside(entry.path, word) if word else None
        return self.module.read_template(entry.path, mask_path)


FORMATS = {
    "osiris": Format("osiris", r"_code\.(bmp|png|tiff?|pgm)"),
    "usit": Format("usit", r"_code\.(png|bmp|tiff?|pgm)"),
    "masek": Format("masek", r"(\.(png|jpe?g|bmp|tiff?))?\.mat"),
    "open-iris": Format("open_iris_templates", r"\.json"),
}
