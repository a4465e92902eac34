"""Results as JUnit XML: a suite for each take, a case for each check, and the figures as properties."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lipwire.agent.reports import CheckStatus
from lipwire_host.files import write_atomically
from lipwire_host.remote.hil.checks import Result

TAGS = {CheckStatus.FAILED: "failure", CheckStatus.SKIPPED: "skipped"}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, results: Iterable[Result]) -> None:
    root = Element("testsuites", name="lipwire hil")
    for result in results:
        counts = Counter(finding.status for finding in result.findings)
        totals = {
            "tests": counts.total(),
            "failures": counts[CheckStatus.FAILED],
            "skipped": counts[CheckStatus.SKIPPED],
        }
        suite = SubElement(
            root, "testsuite", {key: str(n) for key, n in totals.items()}, name=str(result.video)
        )
        properties = SubElement(suite, "properties")
        for name, value in result.figures.items():
            SubElement(properties, "property", name=name, value=str(value))
        for finding in result.findings:
            case = SubElement(suite, "testcase", classname=str(result.video), name=finding.check)
            if finding.status in TAGS:
                SubElement(case, TAGS[finding.status], message=finding.detail)
    indent(root)
    write_atomically(path, NOT_XML.sub("?", tostring(root, "unicode")).encode())
