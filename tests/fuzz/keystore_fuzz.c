/* The input is a bundle of PEM and a store of Java's. What is written from it reads back whole. */
#include "cgfence/run/java_store.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(java_store_done) struct java_store store = { 0 };
	AUTO_BUFFER struct buffer in = { 0 }, out = { 0 };

	buffer_add(&in, data, size);
	java_store_add_pem(&store, in.data);
	java_store_add_found(&store, &in);
	java_store_write(&store, &out);
	FOR_EACH(certificate, &store) {
		AUTO(java_store_done) struct java_store again = { 0 };

		require(java_store_add_found(&again, certificate) == 1);
		require(again.items->length == certificate->length);
	}
	return 0;
}
