"""An update on stored scans, in which a token is one contributor however many device names it uses."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from radiotread.core.arrays import Ints, codes, members
from radiotread.core.scans import Scans
from radiotread.mapping.updating import update
from radiotread.mapping.validation.splits import walks
from radiotread.server.learning.drafts import Draft
from radiotread.server.learning.reading import Stored, tagged
from radiotread.store.pseudonyms import called
from radiotread.store.tokens import ADMIN


def updated(start: Draft, stored: Stored) -> Draft:
    """If nothing is learnt, the result has the same map, and takes and refuses nothing."""
    if not len(stored.scans):
        return start
    scans = _by_contributor(stored)
    radio_map, report = update(start.radio_map, stored.as_data(stored.scans, scans))

    ids, source = tagged(scans), codes(walks(scans), scans.device)
    of_source, sources, refused = members(source), [], defaultdict[str, list[Ints]](list)
    for one in report.sources:
        number = int(re.findall(r"#(\d+)", one.name)[-1])  # a walk's pseudonym, or a scan's tag
        sources.append(one._replace(name=f"walk #{number}", device=""))
        if not one.used:
            refused[one.reason].append(ids[of_source[source[ids.searchsorted(number)]]])
    report = replace(report, sources=tuple(sources))
    if radio_map is start.radio_map:
        return replace(start, report=report)
    by_reason = {f"an update refused it: {reason}": np.concatenate(parts) for reason, parts in refused.items()}
    taken = np.setdiff1d(stored.ids, np.concatenate([ids[:0], *by_reason.values()]))
    draft = replace(start, radio_map=radio_map, record_ids=np.union1d(start.record_ids, taken), updated=True)
    return replace(draft, report=report, taken=np.union1d(start.taken, taken), refused=by_reason)


def _by_contributor(stored: Stored) -> Scans:
    """The admin's devices each count. Pseudonyms keep every name out of the report."""
    scans, ids = stored.scans, tagged(stored.scans)
    token = stored.contributor[stored.rows_of(scans)]
    device = codes(token, scans.device)
    contributor = codes(token, np.where(token == ADMIN.id, scans.device, ""))
    # A token's devices must not run together into one walk, even where they name none.
    several = np.bincount(contributor, device != device[np.unique(contributor, return_index=True)[1]][contributor]) > 0
    walk_id = called("walk", codes(device, walks(scans)), ids)
    walk_id = np.where((scans.walk_id != "") | several[contributor] | stored.walked(), walk_id, "")
    return replace(scans, device=called("device", contributor, ids), walk_id=walk_id)
