// Finds a Windows binary's PDB: among the files of an index, in folders and symbol stores, and on symbol servers.
//
// Any number of threads may search one path.
#pragma once

#include "symbols/pdb/pdb.h"
#include "symbols/pdb/symbol_path.h"

struct pdb_search {
	const struct names_search *options; // with its index
	const struct symbol_path *path;
	const char *build_id;
	// Returns true to end the search. `where` is for messages.
	bool (*on_match)(void *context, struct pdb *pdb, const char *where);
	void *context;
};

void pdb_search_run(const struct pdb_search *search);

// Tells the user, if there is one.
void pdb_notify(const struct names_search *options, const char *format, ...) PRINTF_LIKE(2);

// The parts of a build id that is safe to use in paths and addresses.
struct pdb_key {
	char name[201];
	char packed_name[201]; // of its cabinet
	char id[41];
};

// Asks a server, and keeps the answer in its cache. Returns a matching PDB, or NULL.
struct pdb *pdb_download(const struct pdb_search *search, const struct pdb_key *key, struct symbol_source *server);
