#pragma once

namespace tfmemprof::redirect {

// Does what `renameat` would have done outside the dry run. Inside, one file system may have become several, and an
// ordinary user's overlay cannot rename a folder that it did not make.
int move_piecemeal(int from_folder, const char* from, int to_folder, const char* to);

}  // namespace tfmemprof::redirect
