"""Syntax trees to a DAR of any version, also those older than the assembler's."""

import hashlib
import io
import zipfile

from assembler.encoding import DEFINITIONS, Encoder
from damlsec.lf.schema import schema
from damlsec.lf.syntax import TBuiltin, Version
from tests.oracle.expressions import MODULE, PACKAGE


class _Encoder(Encoder):
    def type(self, type_):
        if self.version == Version(1, 6) and isinstance(type_, TBuiltin) and type_.name == "NUMERIC":
            return {"builtin": {"builtin": "DECIMAL"}}
        return super().type(type_) if self.version >= Version(1, 11) else self._type(type_)

    def spelled_out(self, message, owner=None):
        """LF 1.6 interns nothing."""
        if not isinstance(message, dict):
            return [*map(self.spelled_out, message)] if isinstance(message, list) else message
        plain, strings = {}, self.strings.entries
        for field, value in message.items():
            stem, _, kind = field.partition("_interned_")
            if kind == "dname":
                segments = [strings[index] for index in self.names.entries[value]["segments_interned_str"]]
                plain[f"{stem}_dname"] = (
                    segments if owner in ("val", "name_with_type") else {"segments": segments}
                )
            elif kind:
                text = [strings[index] for index in value] if isinstance(value, list) else strings[value]
                plain["decimal_str" if stem == "numeric" else f"{stem}_str"] = text
            else:
                plain[field] = self.spelled_out(value, field)
        return plain


def package(definitions, version):
    """The bytes of a DAR with one module."""
    encoder, classes = _Encoder(PACKAGE, {}, version), schema(version.major)
    flags = dict.fromkeys(classes.FeatureFlags.DESCRIPTOR.fields_by_name, True)
    module = {"name_interned_dname": encoder.dotted(MODULE), "flags": flags}
    for definition in definitions:
        module.setdefault(DEFINITIONS[type(definition)], []).append(encoder.definition(definition))
    fields = {"modules": [encoder.spelled_out(module) if version == Version(1, 6) else module]}
    if version >= Version(1, 7):
        fields["interned_strings"] = encoder.strings.entries
        fields["interned_dotted_names"] = encoder.names.entries
        fields["interned_types"] = encoder.types.entries
    if encoder.flat:
        fields |= {"interned_exprs": encoder.exprs.entries, "package_imports": {}}
        fields["interned_kinds"] = encoder.kinds.entries
    if version >= Version(1, 8):
        name, number = map(encoder.text, PACKAGE.split("-"))
        fields["metadata"] = {"name_interned_str": name, "version_interned_str": number}
    body = {f"daml_lf_{version.major}": classes.Package(**fields).SerializeToString()}
    payload = classes.ArchivePayload(minor=str(version.minor), **body).SerializeToString()
    dalf = classes.Archive(payload=payload, hash=hashlib.sha256(payload).hexdigest()).SerializeToString()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Main-Dalf: m.dalf\nDalfs: m.dalf\nFormat: daml-lf\n")
        archive.writestr("m.dalf", dalf)
    return buffer.getvalue()
