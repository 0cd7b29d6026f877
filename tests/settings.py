"""The real settings, in a data folder of their own for each test process."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALPLATFORM_DATA_DIR"] = folder = tempfile.mkdtemp(prefix="evalplatform-test-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)

from evalplatform.settings import *  # noqa: E402, F403
from evalplatform.settings import DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # The usual file, because the engine, the live server and real workers reach it from other threads and processes.
    DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}
