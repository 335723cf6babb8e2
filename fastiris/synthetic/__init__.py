"""Generated eyes, videos and templates, for tests, demonstrations and timing. Nothing here comes from a person."""

from fastiris.synthetic.eyes import Eye, eye, write_eyes
from fastiris.synthetic.strangers import TemplateSource, templates
from fastiris.synthetic.videos import Visitor, write_video

__all__ = ["Eye", "TemplateSource", "Visitor", "eye", "templates", "write_eyes", "write_video"]
