"""The second party, which holds sealed reports and passes them on mixed.

It is the collector's service in another role. `pinning` fixes the survey, `intake` takes
submissions, `batches` decides on a release, `freezing` mixes, and `releasing` delivers.
"""

from deniable.system.extras import require

require("sqlalchemy", "server")
