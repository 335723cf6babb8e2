// Enrol, identify, verify and erase: java Client.java URL FIRST_IMAGE SECOND_IMAGE
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.net.http.*;
import java.nio.file.*;
import java.util.UUID;

public class Client {
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static String call(String url, String id, String... paths) throws Exception {
        var boundary = UUID.randomUUID().toString();
        var part = "--" + boundary + "\r\nContent-Disposition: form-data; name=";
        var body = new ByteArrayOutputStream();
        if (id != null) body.write((part + "\"id\"\r\n\r\n" + id + "\r\n").getBytes(UTF_8));
        for (var path : paths) {
            body.write((part + "\"image\"; filename=\"eye\"\r\n\r\n").getBytes(UTF_8));
            body.write(Files.readAllBytes(Path.of(path)));
            body.write("\r\n".getBytes(UTF_8));
        }
        body.write(("--" + boundary + "--\r\n").getBytes(UTF_8));
        var request = HttpRequest.newBuilder(URI.create(url))
            .header("Authorization", "Bearer " + System.getenv("FASTIRIS_TOKEN"))
            .header("Content-Type", "multipart/form-data; boundary=" + boundary)
            .POST(HttpRequest.BodyPublishers.ofByteArray(body.toByteArray()));
        var response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() >= 400) throw new RuntimeException(response.body());
        return response.body();
    }

    public static void main(String[] args) throws Exception {
        System.out.println(call(args[0] + "/enroll", "ada", args[1]));
        System.out.println(call(args[0] + "/identify", null, args[2]));
        System.out.println(call(args[0] + "/verify", "ada", args[2]));
        System.out.println(call(args[0] + "/remove", "ada"));
    }
}
